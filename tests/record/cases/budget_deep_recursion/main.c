#include "burn.h"

KEEP void deep_work(void) { BURN(30); }
KEEP void shallow_work(void) { BURN(10); }

/* No frame is large enough to leave out, and together they take 6 MB. */
KEEP void descend(int depth)
{
    volatile char local[4000];
    local[0] = 1;
    if (depth)
        descend(depth - local[0]);
    else
        deep_work();
}

int main(void)
{
    for (int turn = 0; turn < 40; turn++) {
        descend(1500);
        shallow_work();
    }
}
