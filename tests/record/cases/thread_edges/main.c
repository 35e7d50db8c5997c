#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <threads.h>
#include "burn.h"

static pthread_key_t key;
static sem_t done;

KEEP void cleaned(void *unused) { (void)unused; }

KEEP void destroy(void *rounds)
{
    if ((long)rounds > 1)
        pthread_setspecific(key, (char *)rounds - 1);
}

KEEP int c11_worker(void *unused)
{
    pthread_setspecific(key, (void *)4);
    BURN(200);
    return unused ? 0 : -7;
}

KEEP void *waiter(void *unused)
{
    sigset_t all;
    int number;
    sigfillset(&all);
    pthread_cleanup_push(cleaned, NULL);
    sem_post(&done);
    sigwait(&all, &number);
    pthread_cleanup_pop(0);
    return unused;
}

KEEP void on_timer(union sigval unused)
{
    (void)unused;
    BURN(600);
    sem_post(&done);
}

int main(void)
{
    thrd_t c11;
    pthread_t cancelled;
    timer_t timer;
    int result;
    void *fate;
    sem_init(&done, 0, 0);
    pthread_key_create(&key, destroy);
    thrd_create(&c11, c11_worker, NULL);
    thrd_join(c11, &result);

    pthread_create(&cancelled, NULL, waiter, NULL);
    sem_wait(&done);
    pthread_cancel(cancelled);
    pthread_join(cancelled, &fate);

    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
    sem_wait(&done);
    printf("%d %d\n", result, fate == PTHREAD_CANCELED);
}
