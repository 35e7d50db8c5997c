#include "burn.h"

KEEP void small_frame(void) { SPIN(2000000); }

KEEP void large_frame(void)
{
    volatile char array[1 << 20];
    array[0] = 0;
    SPIN(2000000 + array[0]);
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        small_frame();
        large_frame();
    }
}
