#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include "burn.h"

static char alternate[64 << 10];
static volatile int has_started;

KEEP void early(int number) { assert(number == SIGUSR1 && !has_started); }

KEEP void on_alternate_stack(int number)
{
    char *here = (char *)&number;
    assert(here > alternate && here < alternate + sizeof alternate);
}

KEEP void *work(void *unused)
{
    has_started = 1;
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    raise(SIGUSR2);
    BURN(300);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t mask;
    signal(SIGUSR1, early);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK}, NULL);

    /* The signal waits for the new thread, which is the first to let it in. */
    sigfillset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    kill(getpid(), SIGUSR1);
    sigdelset(&mask, SIGUSR1);
    sigdelset(&mask, SIGUSR2);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &mask);
    pthread_create(&thread, &attributes, work, NULL);
    pthread_join(thread, NULL);
}
