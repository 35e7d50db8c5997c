/* Works on one thread after another. */
#include <pthread.h>

#include "burn.h"

KEEP void *work(void *unused) {
    BURN(300);
    return unused;
}

int main(void) {
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL)) return 1;
    }
    return 0;
}
