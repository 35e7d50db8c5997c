#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include "burn.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Leaves old return addresses where the next function will have its locals. */
KEEP int litter(int depth) { return depth ? litter(depth - 1) + 1 : 0; }

KEEP void variable_frame(int bytes)
{
    volatile char *buffer = alloca(bytes);
    usleep(250000);
    buffer[0] = 0;
}

KEEP void fixed_frame(void)
{
    volatile char buffer[2000];
    usleep(250000);
    buffer[0] = 0;
    (void)buffer;
}

KEEP __attribute__((optimize("optimize-sibling-calls"))) void jumps_away(void) { fixed_frame(); }
KEEP void sleepy_handler(int number) { usleep(250000); (void)number; }
KEEP void signalled(void) { raise(SIGUSR1); }
KEEP void compute(void) { FOR_WALL_MS(250) SPIN(200000); }

KEEP void *wait_for_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    return unused;
}

int main(void)
{
    pthread_t thread;
    signal(SIGUSR1, sleepy_handler);
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, wait_for_lock, NULL);
    litter(200);
    variable_frame(3000);
    litter(200);
    jumps_away();
    signalled();
    compute();
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
}
