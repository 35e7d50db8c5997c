#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include "burn.h"

static pthread_barrier_t counted;

KEEP void step(void) {}

KEEP void *helper(void *unused)
{
    for (int i = 0; i < 1000; i++)
        step();
    pthread_barrier_wait(&counted);
    pause();
    return unused;
}

KEEP void fail(void)
{
    BURN(300);
    abort();
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&counted, NULL, 2);
    pthread_create(&thread, NULL, helper, NULL);
    pthread_barrier_wait(&counted);
    fail();
}
