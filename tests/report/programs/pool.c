/* Usage: pool [WORD...]
 * 100 threads called "pool" idle, while the first thread computes in `render` and waits in `query`.
 * With arguments it only computes, and so does a child that it forks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

KEEP void *idle(void *unused) {
    pthread_setname_np(pthread_self(), "pool");
    pause();
    return unused;
}

KEEP void query(void) { usleep(30 * 1000); }
KEEP void render(void) { BURN(10); }

int main(int argc, char **argv) {
    if (argc > 1) {
        argv[1][0] = '?';
        fork();
        BURN(60);
        wait(NULL);
        return 0;
    }
    pthread_t thread;
    for (int made = 0; made < 100; made++) pthread_create(&thread, NULL, idle, NULL);
    for (int request = 0; request < 30; request++) query(), render();
    return 0;
}
