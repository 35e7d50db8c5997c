#define _GNU_SOURCE
#include <assert.h>
#include <poll.h>
#include <signal.h>
#include "burn.h"

KEEP void masked(void) { BURN(300); }
KEEP void suspended(int number) { BURN(number ? 300 : 0); }

int main(void)
{
    sigset_t mask;
    signal(SIGUSR1, suspended);
    sigblock(~0);
    masked();
    sigemptyset(&mask);
    assert(ppoll(NULL, 0, &(struct timespec){0, 1000}, &mask) == 0);
    raise(SIGUSR1);
    sigfillset(&mask);
    sigdelset(&mask, SIGUSR1);
    sigsuspend(&mask);
}
