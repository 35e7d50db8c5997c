#define _GNU_SOURCE
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include "burn.h"

static volatile int sent, received;

static void on_signal(int number, siginfo_t *info, void *context)
{
    assert(number && context && info->si_value.sival_int == received);
    received++;
}

static void queue_signal(int number) { pthread_sigqueue(pthread_self(), number, (union sigval){sent++}); }

#define AWAIT(call) \
    FOR_CPU_MS(150) { \
        queue_signal(SIGUSR1); \
        assert(call == -1 && received == sent); \
    }

int main(void)
{
    static struct pollfd unused[500];
    struct epoll_event event;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    int queue = epoll_create1(0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGRTMIN, &action, NULL);
    for (int i = 0; i < 500; i++)
        unused[i].fd = -1;

    sigprocmask(SIG_SETMASK, &all, NULL);
    AWAIT(sigsuspend(&none))
    AWAIT(ppoll(unused, 500, NULL, &none))
    AWAIT(pselect(0, NULL, NULL, NULL, NULL, &none))
    AWAIT(epoll_pwait(queue, &event, 1, -1, &none))
    FOR_CPU_MS(200) {
        sigprocmask(SIG_SETMASK, &all, NULL);
        for (int i = 0; i < 4; i++)
            queue_signal(SIGRTMIN);
        sigprocmask(SIG_SETMASK, &none, NULL);
    }
}
