#include "burn.h"

void bare_caller(void);

KEEP void described(void) { bare_caller(); }

KEEP void read_the_clock(void)
{
    struct timespec now;
    FOR_CPU_MS(200) for (int i = 0; i < 1000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void)
{
    described();
    read_the_clock();
}
