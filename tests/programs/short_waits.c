/* Works, makes many short waits, and starts threads one after another. It fails if a wait does. */
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include "burn.h"

KEEP void compute(void) { BURN(300); }

KEEP void *in_thread(void *unused)
{
    poll(NULL, 0, 10);
    return unused;
}

int main(void)
{
    int failures = 0;
    compute();
    for (int i = 0; i < 500; i++) {
        SPIN(200000);
        failures += poll(NULL, 0, 1) != 0;
    }
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
    return failures != 0;
}
