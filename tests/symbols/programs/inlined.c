/* mix() is inlined within a block, straight after another inlined call, and is also called. */
#include "burn.h"

volatile unsigned long sink;

static inline void set_up(unsigned long seed) { sink = seed; }

static inline unsigned long mix(unsigned long x) {
    for (int i = 0; i < 100; i++) x = x * 6364136223846793005UL + (x >> 7);
    return x;
}

unsigned long (*volatile pointer)(unsigned long) = mix;

__attribute__((noinline, flatten)) void direct(int count) {
    set_up(count);
    for (int i = 0; i < count; i++) sink = mix(sink);
    set_up(count + 1);
}

#ifdef DROPPED
void dropped(void) { __asm__(".fill 100000, 1, 0"); }
#endif

int main(void) {
    FOR_CPU_MS(60) direct(1000 + (sink & 1));
    FOR_CPU_MS(60) for (int i = 0; i < 1000; i++) sink = pointer(sink);
}
