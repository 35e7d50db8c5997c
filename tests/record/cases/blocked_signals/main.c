#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include "burn.h"

static sigset_t all;

KEEP void on_usr1(int number) { BURN(200); (void)number; }

KEEP void *worker(void *unused)
{
    sigset_t now = {0};
    struct signalfd_siginfo info;
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    BURN(600);
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    assert(sigismember(&now, SIGSTKFLT) && sigismember(&now, SIGRTMAX));
    sigpending(&now);
    assert(sigisemptyset(&now));
    assert(sigtimedwait(&all, NULL, &(struct timespec){0, 1000000}) == -1);
    assert(read(signals, &info, sizeof info) == -1);
    return unused;
}

int main(void)
{
    pthread_t thread;
    struct sigaction seen;
    sigfillset(&all);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_usr1, .sa_mask = all}, NULL);
    sigaction(SIGUSR1, NULL, &seen);
    assert(sigismember(&seen.sa_mask, SIGSTKFLT));
    raise(SIGUSR1);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
}
