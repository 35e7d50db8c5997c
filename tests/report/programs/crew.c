/* Two named threads and a child process, which work for ARG times 100 ms each, while main waits. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static int ms;

KEEP void *hammer(void *name) {
    pthread_setname_np(pthread_self(), name);
    BURN(ms);
    return NULL;
}

KEEP void *saw(void *name) {
    pthread_setname_np(pthread_self(), name);
    BURN(ms);
    return NULL;
}

KEEP void errand(void) {
    BURN(ms);
}

KEEP void nap(void) {
    usleep(300000);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    ms = 100 * (argc > 1 ? atoi(argv[1]) : 1);
    if (fork() == 0) {
        errand();
        return 0;
    }
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, hammer, "smith");
    pthread_create(&threads[1], NULL, saw, "\033[2Jjoiner\n");
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    wait(NULL);
    if (argc > 2)
        nap();
    return 0;
}
