#include <pthread.h>
#include "burn.h"

void through_next(void *(*)(void *)), through_handle(void *(*)(void *));

#define WORKER(name, ms) \
    KEEP void *name(void *unused) \
    { \
        BURN(ms); \
        return unused; \
    }

WORKER(by_next, 300)
WORKER(by_handle, 200)
WORKER(by_chain, 100)

int main(void)
{
    pthread_t thread;
    through_next(by_next);
    through_handle(by_handle);
    pthread_create(&thread, NULL, by_chain, NULL);
    pthread_join(thread, NULL);
}
