#include <assert.h>
#include <signal.h>
#include <stdint.h>
#include "burn.h"

enum { DEPTH = 2 << 20 };
static const int NUMBERS[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGURG, SIGIO, 40, 41};
static uintptr_t top;

static void on_signal(int number) { assert(top - (uintptr_t)&number < 2 * DEPTH); }

KEEP void deep(void)
{
    volatile char array[DEPTH];
    array[0] = 0;
    BURN(500 + array[0]);
}

int main(void)
{
    timer_t timer;
    top = (uintptr_t)&timer;
    for (size_t i = 0; i < sizeof NUMBERS / sizeof *NUMBERS; i++) {
        struct timespec period = {0, 400000 + 7001 * i};
        signal(NUMBERS[i], on_signal);
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = NUMBERS[i]}, &timer);
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    }
    deep();
}
