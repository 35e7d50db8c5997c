/* Two named threads, with a cycle, direct recursion, a library callback and a wait.
 * An argument makes `price` three times slower, and swaps `wrap` for `ribbon`. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static int changed;

void price(void) {
    BURN(changed ? 45 : 15); /* the hot line */
}

void wrap(void) { BURN(40); }

void ribbon(void) { BURN(40); }

void haggle(int rounds);

void offer(int rounds) {
    BURN(5);
    if (rounds > 0) haggle(rounds - 1);
}

void haggle(int rounds) {
    price();
    offer(rounds);
}

void count_down(int left) {
    if (left > 0) count_down(left - 1);
    else BURN(40);
}

int by_weight(const void *a, const void *b) {
    BURN(40);
    return *(const int *)a - *(const int *)b;
}

void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "clerk");
    haggle(3);
    usleep(100 * 1000);
    return unused;
}

void *stock(void *unused) {
    int weights[] = {2, 1};
    pthread_setname_np(pthread_self(), "porter");
    qsort(weights, 2, sizeof *weights, by_weight);
    count_down(9);
    return unused;
}

int main(int argc, char **argv) {
    (void)argv;
    changed = argc > 1;
    /* glibc's runtime loses counts when threads run at once. */
    void *(*jobs[])(void *) = {serve, stock};
    for (int job = 0; job < 2; job++) {
        pthread_t thread;
        pthread_create(&thread, NULL, jobs[job], NULL);
        pthread_join(thread, NULL);
    }
    for (int item = 0; item < 6; item++) price();
    if (changed) ribbon();
    else wrap();
    return 0;
}
