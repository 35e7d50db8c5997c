#include <fcntl.h>
#include <unistd.h>
#include "burn.h"

static char buffer[1 << 16];

KEEP void in_user_code(void) { BURN(300); }

KEEP void in_short_calls(int zero)
{
    FOR_CPU_MS(500)
        if (read(zero, buffer, sizeof buffer) < 0)
            return;
}

/* One call lasts several ticks, and they all arrive as one signal. */
KEEP void in_long_calls(int random)
{
    static char large[8 << 20];
    FOR_CPU_MS(1200)
        if (read(random, large, sizeof large) < 0)
            return;
}

int main(void)
{
    in_user_code();
    in_short_calls(open("/dev/zero", O_RDONLY));
    in_long_calls(open("/dev/urandom", O_RDONLY));
}
