#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include "burn.h"

KEEP void report_overflow(int number)
{
    BURN(100);
    _exit(number);
}

KEEP long descend(long depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }

KEEP void *run(void *unused)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(64 << 10), .ss_size = 64 << 10}, NULL);
    descend(0);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_create(&thread, &attributes, run, NULL);
    pthread_join(thread, NULL);
}
