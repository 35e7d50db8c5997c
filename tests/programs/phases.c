/* Three phases of 400 ms by the wall clock: `load` computes, `rest` sleeps and `solve` computes.
 * A thread called "helper" computes in the second phase alone. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

#define WORK(ms) FOR_WALL_MS(ms) SPIN(200000)

KEEP void load(void) { WORK(400); }
KEEP void rest(void) { usleep(400 * 1000); }
KEEP void assist(void) { WORK(400); }
KEEP void step(void) { WORK(100); }

KEEP void solve(int steps) {
    step();
    if (steps > 1) solve(steps - 1);
}

KEEP void *help(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    assist();
    return unused;
}

/* Prints the seconds at which each phase ended, since a busy machine stretches them. */
int main(void) {
    double start = WALL_MS();
    pthread_t helper;
    load();
    printf("%f\n", (WALL_MS() - start) / 1e3);
    pthread_create(&helper, NULL, help, NULL);
    rest();
    pthread_join(helper, NULL);
    printf("%f\n", (WALL_MS() - start) / 1e3);
    solve(4);
    printf("%f\n", (WALL_MS() - start) / 1e3);
    return 0;
}
