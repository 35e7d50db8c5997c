#include "burn.h"

KEEP void bare_leaf(long units) { SPIN(units); }

KEEP void bare_caller(void)
{
    volatile char buffer[500];
    FOR_CPU_MS(200) bare_leaf(200000);
    buffer[0] = 0;
    BURN(200 + buffer[0]);
}
