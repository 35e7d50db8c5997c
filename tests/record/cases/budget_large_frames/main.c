#include "burn.h"

KEEP void first(void) { BURN(300); }
KEEP void second(void) { BURN(100); }

KEEP void inner_array(int kilobytes)
{
    volatile char array[kilobytes << 10];
    array[0] = 0;
    first();
    second();
    array[0] = 1;
}

KEEP void outer_array(void)
{
    volatile char array[3 << 20];
    array[0] = 0;
    inner_array(3000 + array[0]);
    inner_array(2000 + array[0]);
}

/* Its frames lie where those arrays were. */
KEEP void descend(int depth)
{
    volatile char local[4000];
    local[0] = 1;
    if (depth)
        descend(depth - local[0]);
    else
        BURN(200);
}

int main(void)
{
    outer_array();
    descend(12);
}
