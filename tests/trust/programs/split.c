/* A known split: `quarter` takes a quarter of the time and `rest` the remainder, in turns of uneven
 * length so that no timer can fall in step with them. It reads its CPU clock in every turn, so on a
 * busy machine a short run can get no sample at all.
 * Arguments: the milliseconds in all, and the percentage to add to the work of `quarter`. */
#include <stdlib.h>

#include "burn.h"

enum { TURNS = 40 };

KEEP void quarter(double ms) { BURN(ms); }

KEEP void rest(double ms) { BURN(ms); }

#ifdef EXTRA
KEEP void EXTRA(void) { SPIN(10); }
#endif

int main(int argc, char **argv) {
    double ms = argc > 1 ? atof(argv[1]) : 400, slowdown = argc > 2 ? atof(argv[2]) : 0;
    for (int turn = 0; turn < TURNS; turn++) {
        double length = ms / TURNS * (0.5 + (turn * 17 % TURNS + 0.5) / TURNS);
        quarter(length / 4 * (1 + slowdown / 100));
        rest(length * 3 / 4);
    }
#ifdef EXTRA
    EXTRA();
#endif
    return 0;
}
