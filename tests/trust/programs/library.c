/* A shared library that does all of its program's work, in a function that it does not export. */
#include "burn.h"

KEEP static void inner(void) { BURN(400); }

int encode(void) {
    inner();
    return 0;
}
