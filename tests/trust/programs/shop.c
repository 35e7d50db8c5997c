/* Two functions that spend their time in the C library, a helper that INLINE folds into its caller,
 * and a cheap function. Arguments: the milliseconds for `lookup`, and the calls of `query`. */
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#ifdef INLINE
#define HELPER static inline __attribute__((always_inline))
#else
#define HELPER static KEEP
#endif

static char left[1 << 16], right[1 << 16];
static volatile long sink;

/* With STEADY, the calls of strcmp do not depend on the machine's speed. */
#ifdef STEADY
#define REPEAT(ms)
#else
#define REPEAT FOR_CPU_MS
#endif

#define COMPARE(ms) \
    REPEAT(ms) for (int i = 0; i < 100; i++) { \
        __asm__ volatile("" ::: "memory"); \
        sink += strcmp(left, right); \
    }

KEEP void parse(void) { COMPARE(30) }

KEEP void lookup(double ms) { COMPARE(ms) }

HELPER void helper(void) { BURN(30); }

KEEP void work(void) {
    BURN(10);
    helper();
    sink++;
}

KEEP void query(void) { sink++; }

int main(int argc, char **argv) {
    memset(left, 'x', sizeof left - 1);
    memset(right, 'x', sizeof right - 1);
    parse();
    lookup(argc > 1 ? atof(argv[1]) : 15);
    work();
    for (int i = argc > 2 ? atoi(argv[2]) : 100; i > 0; i--) query();
    return 0;
}
