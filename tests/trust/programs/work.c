/* Like split.c, but it does fixed work and reads no clock, so its speed varies as a real program's
 * does. Arguments: the units of work in all, and the percentage to add to the work of `quarter`. */
#include <stdlib.h>

#include "burn.h"

/* Turns are brief and of random length, so that each sample is independent of the last. */
enum { TURNS = 2000 };

KEEP void quarter(long units) { SPIN(units); }

KEEP void rest(long units) { SPIN(units); }

int main(int argc, char **argv) {
    double units = atof(argv[1]) / TURNS, added = argc > 2 ? atof(argv[2]) : 0;
    for (int turn = 0; turn < TURNS; turn++) {
        double length = units * 2 * drand48();
        quarter(length / 4 * (1 + added / 100));
        rest(length * 3 / 4);
    }
    return 0;
}
