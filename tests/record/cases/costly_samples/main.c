#include "burn.h"

/* The 600 ms include the copying. */
KEEP void bottom(void) { BURN(600); }

/* Many small frames, since the inside of a large one would be left out of the copies. */
KEEP void descend(int depth)
{
    volatile char array[4 << 10];
    array[0] = 1;
    depth ? descend(depth - array[0]) : bottom();
}

int main(void) { descend(500); }
