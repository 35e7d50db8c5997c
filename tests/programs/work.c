/* Usage: work MS [STATUS]
 * Makes 100 calls of `step`, which take MS milliseconds in all. */
#include <stdlib.h>
#include "burn.h"

KEEP void step(double ms) { BURN(ms); }

int main(int argc, char **argv)
{
    for (int i = 0; i < 100; i++)
        step(atof(argv[1]) / 100);
    return argc > 2 ? atoi(argv[2]) : 0;
}
