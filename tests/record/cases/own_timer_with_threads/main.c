#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
#include "burn.h"

static volatile sig_atomic_t ticks;

KEEP void on_tick(int number) { ticks += number == SIGPROF; }
KEEP void work(void) { BURN(500); }

static void *wait_undisturbed(void *unused)
{
    poll(NULL, 0, -1);
    _exit(1);
    return unused;
}

int main(void)
{
    pthread_t thread;
    signal(SIGPROF, on_tick);
    pthread_create(&thread, NULL, wait_undisturbed, NULL);
    usleep(100000);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    work();
    assert(signal(SIGPROF, SIG_IGN) == on_tick && ticks > 5);
}
