/* Two OpenMP threads, of which one has a quarter of the other's work. */
#include <omp.h>

#include "burn.h"

KEEP void relax(int share) { BURN(40 * share); }

int main(void) {
    for (int sweep = 0; sweep < 3; sweep++) {
#pragma omp parallel num_threads(2)
        relax(omp_get_thread_num() ? 1 : 4);
    }
    return 0;
}
