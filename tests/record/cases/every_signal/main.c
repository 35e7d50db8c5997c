#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include "burn.h"

static volatile sig_atomic_t received;

static void count(int number) { received += number != 0; }
KEEP void after_reset(void) { BURN(200); }
KEEP void while_ignoring(void) { BURN(200); }
KEEP void while_handling(void) { BURN(400); }

static void set_all(void (*handler)(int))
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, handler);
}

int main(void)
{
    assert(signal(SIGSTKFLT, SIG_DFL) == SIG_DFL);
    set_all(SIG_DFL);
    after_reset();
    set_all(SIG_IGN);
    raise(SIGSTKFLT);
    while_ignoring();
    set_all(count);
    while_handling();
    raise(SIGSTKFLT);
    raise(SIGRTMAX);
    printf("%d\n", received);
    fflush(stdout);
    assert(signal(SIGSTKFLT, SIG_DFL) == count);
    raise(SIGSTKFLT);
}
