/* Usage: soak SECONDS
 * 100 threads that wander through ever new stacks, working and sleeping in turn. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 100, DEPTH = 12, KINDS = 4 };
static time_t end;

typedef void Step(int depth, unsigned path);
static Step *const steps[KINDS];

#define STEP(name) \
    __attribute__((noipa)) static void name(int depth, unsigned path) \
    { \
        if (depth) \
            steps[path % KINDS](depth - 1, depth % 2 ? path / KINDS : path); \
        else if (path % 8 == 0) \
            usleep(20000); \
        for (volatile int i = 0; i < 8000; i++) \
            ; \
    }

STEP(north)
STEP(east)
STEP(south)
STEP(west)
static Step *const steps[KINDS] = {north, east, south, west};

static void *wander(void *number)
{
    for (unsigned seed = (unsigned long)number; time(NULL) < end;)
        north(DEPTH, rand_r(&seed));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    end = time(NULL) + (argc > 1 ? atoi(argv[1]) : 1);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, wander, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
