/* Call graphs whose totals call counts alone cannot give. The argument chooses one. */
#include <string.h>

#include "burn.h"

static volatile int after;

KEEP void shared(int ms) { BURN(ms); }

KEEP void cheap(void) { shared(1), after++; }

KEEP void dear(void) { shared(300), after++; }

KEEP void pong(int depth);

KEEP void ping(int depth) {
    BURN(50);
    if (depth) pong(depth - 1), after++;
}

KEEP void pong(int depth) { ping(depth), after++; }

KEEP void landing(void) { BURN(300); }

KEEP void jumper(void) { after++, landing(); }

int main(int argc, char **argv) {
    const char *shape = argv[argc - 1];
    if (!strcmp(shape, "average")) cheap(), dear();
    if (!strcmp(shape, "cycle")) ping(5);
    if (!strcmp(shape, "tail")) jumper();
    return 0;
}
