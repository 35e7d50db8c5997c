#include "burn.h"

void bare_entry(void), split_entry(void);

KEEP void read_clock(void)
{
    struct timespec now;
    FOR_CPU_MS(200)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void)
{
    bare_entry();
    split_entry();
    read_clock();
}
