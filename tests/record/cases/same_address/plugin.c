#include "burn.h"

static KEEP void WORK(int ms) { BURN(ms); }

void run(int ms)
{
    for (int i = 0; i < CALLS; i++)
        WORK(i ? 0 : ms);
}
