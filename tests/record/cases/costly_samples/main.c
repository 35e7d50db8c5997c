#include "burn.h"

/* The 600 ms include the copying. */
KEEP void large_frame(void)
{
    volatile char array[2 << 20];
    array[0] = 0;
    BURN(600 + array[0]);
}

int main(void) { large_frame(); }
