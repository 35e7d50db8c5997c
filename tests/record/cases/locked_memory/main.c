#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include "burn.h"

enum { KB = 1024, STACK = 128 * KB, SPARE = 320 * KB };

/* The bytes of all mappings but the runtime's, or of those that are locked. The runtime's are its files, and
 * the room that it reserves for the counters of --count. */
static long mapped(int locked_only)
{
    char line[512];
    long sum = 0, size = 0, is_runtime = 0;
    FILE *maps = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, maps)) {
        is_runtime |= strstr(line, "arcprof-") != NULL;
        if (sscanf(line, "Size: %ld", &size) == 1)
            is_runtime |= size > 100 * KB;
        if (!strncmp(line, "VmFlags", 7)) {
            sum += (locked_only ? strstr(line, " lo") != NULL : !is_runtime) ? size * KB : 0;
            is_runtime = 0;
        }
    }
    fclose(maps);
    return sum;
}

static void allow(long bytes)
{
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes}))
        exit(2);
}

KEEP void *work(void *unused)
{
    BURN(100);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    /* Room for the program, but not for the megabytes that it shares with the recorder. */
    long roomy = mapped(0) + 2 * SPARE;
    allow(roomy);
    if (mlockall(MCL_CURRENT | MCL_FUTURE))
        return 3;
    work(NULL);
    long locked = mapped(1);
    printf("%s\n", locked > roomy / 2 ? "locked" : "not locked");

    /* A thread costs its own stack, and no more. */
    allow(locked + SPARE);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    if (pthread_create(&thread, &attributes, work, NULL) || pthread_join(thread, NULL))
        return 4;
    printf("%s\n", mapped(1) - locked <= STACK + 64 * KB ? "only the stack" : "more than the stack");

    munlockall();
    allow(locked - 64 * KB);
    printf("%s\n", mlockall(MCL_CURRENT) && errno == ENOMEM ? "refused" : "allowed");
}
