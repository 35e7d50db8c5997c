/* Does nothing but call a function that is cheaper than counting the call. */
#include "burn.h"

KEEP long tiny(long x) { return x + 1; }

int main(void) {
    long x = 0;
    FOR_CPU_MS(1000) for (int i = 0; i < 100000; i++) x = tiny(x);
    return x == 0;
}
