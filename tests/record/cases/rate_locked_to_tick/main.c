#include "burn.h"

/* Read through the vDSO, so that the time stays in user code. */
static inline __attribute__((always_inline)) long phase_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec % 4000000;
}

/* A thread that lost the CPU must not go on in a phase that is over. */
#define PHASE(name, from, to) \
    KEEP void name(void) \
    { \
        for (long at; (at = phase_ns()) >= (from) && at < (to);) \
            SPIN(2000); \
    }

PHASE(first, 0, 400000)
PHASE(second, 400000, 1600000)
PHASE(third, 1600000, 4000000)

int main(void)
{
    FOR_CPU_MS(1500) {
        first();
        second();
        third();
    }
}
