#include "burn.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static long session_megabytes(void)
{
    struct stat status;
    if (stat(getenv("ARCPROF_SESSION"), &status))
        abort();
    return status.st_blocks >> 11;
}

/* Waits for the first sample of this stack, which is just too large for a ring of 4 MB. */
KEEP long growth_under_array(long before)
{
    volatile char array[4200 << 10];
    array[0] = 0;
    FOR_CPU_MS(300) {
        SPIN(20000);
        long growth = session_megabytes() - before;
        if (growth >= 4)
            return growth + array[0];
    }
    return 0;
}

int main(void)
{
    long growth = growth_under_array(session_megabytes());
    BURN(100);
    /* A second sample can come before the program looks. */
    if (growth >= 4 && growth <= 13)
        puts("grew by the stack's size");
    else
        printf("grew by %ld MB\n", growth);
}
