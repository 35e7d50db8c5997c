#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include "burn.h"

KEEP void on_signal(int number) { (void)number; }

KEEP void *work(void *unused)
{
    char guarded[100];
    snprintf(guarded, sizeof guarded, "%p", unused);
    BURN(300);
    raise(SIGUSR1);
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    puts("clean");
}
