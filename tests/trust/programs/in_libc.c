/* Spends its time in one long call of the C library after another, or with SHORT in very many
 * brief ones. */
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static char buffer[1 << 20];

int main(void) {
#ifdef SHORT
    FOR_CPU_MS(1500) for (int i = 0; i < 100000; i++) buffer[0] += abs(i);
#else
    FOR_CPU_MS(400) for (int i = 0; i < 100; i++) memset(buffer, i, sizeof buffer);
#endif
    return 0;
}
