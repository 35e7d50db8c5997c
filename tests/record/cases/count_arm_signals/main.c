#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include "burn.h"

enum { SIGNALS = 2000, CALLS = 3000000 };
static volatile int handled;

KEEP void step(void) {}
KEEP void pointed(void) {}
void (*volatile pointer)(void) = pointed;

/* The handler and the code that it interrupts count at the same sites. */
KEEP void steps(void)
{
    step();
    pointer();
    srand48(1);
}

KEEP void in_handler(void) { SPIN(40000); }

static void arm(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + handled % 23}, NULL); }

static void on_alarm(int signal)
{
    steps();
    in_handler();
    if (++handled < SIGNALS)
        arm();
}

KEEP void interrupted(void)
{
    long calls = SIGNALS;
    for (arm(); handled < SIGNALS || calls < CALLS; calls++)
        steps();
    printf("%ld\n", calls);
}

int main(void)
{
    signal(SIGALRM, on_alarm);
    interrupted();
    return 0;
}
