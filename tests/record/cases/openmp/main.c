#include "burn.h"

KEEP void light_row(void) { BURN(25); }
KEEP void heavy_row(void) { BURN(75); }

int main(void)
{
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 8; i++) {
        light_row();
        heavy_row();
    }
}
