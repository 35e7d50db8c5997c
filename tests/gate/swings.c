/* A program on a machine whose speed swings: all its work takes a third longer in every other period
 * of 20 s. Arguments: the units of work in `quarter`, and the percentage to add to them. */
#include <stdlib.h>

#include "../programs/burn.h"

/* Turns are brief and of random length, which is the worst case for sampling. */
enum { TURNS = 2000, PERIOD_MS = 20000 };

KEEP void quarter(long units) { SPIN(units); }

KEEP void rest(long units) { SPIN(units); }

int main(int argc, char **argv) {
    double units = atof(argv[1]) / TURNS, added = argc > 2 ? atof(argv[2]) : 0;
    for (int turn = 0; turn < TURNS; turn++) {
        double slowness = (long)(WALL_MS() / PERIOD_MS) % 2 ? 4.0 / 3 : 1;
        double length = units * slowness * 2 * drand48();
        quarter(length * (1 + added / 100));
        rest(length * 3);
    }
    return 0;
}
