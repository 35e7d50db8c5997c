#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include "burn.h"

KEEP void counted(void) { __asm__ volatile(""); }

KEEP void inner(int ms)
{
    counted();
    BURN(ms);
}

/* The signature depends on the stack pointer, so each depth signs the same address differently. */
KEEP void descend(int depth)
{
    volatile char *buffer = alloca(16 * depth + 16);
    buffer[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        inner(200);
}

#ifndef __clang__
__attribute__((optimize("omit-frame-pointer")))
#endif
KEEP void without_record(void) { inner(100); }

KEEP void handler(int number) { inner(10 * number); }
KEEP void signalled(void) { raise(SIGUSR1); }

KEEP void *in_thread(void *unused)
{
    inner(100);
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    descend(50);
    without_record();
    signalled();
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}
