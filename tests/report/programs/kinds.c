/* Usage: kinds [crowd]
 * `touch` takes page faults, `drain` makes long system calls, and `compute` stays in user code.
 * As a crowd, two threads compute on one CPU, so that each is ready for half its time, and then `nap`. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

enum { BYTES = 16 << 20, PAGE = 4096 };

KEEP void touch(volatile char *memory) {
    for (long at = 0; at < BYTES; at += PAGE) memory[at] = 1;
}

KEEP void drain(int zeros) {
    static char buffer[1 << 20];
    FOR_CPU_MS(400) if (read(zeros, buffer, sizeof buffer) < 0) _exit(1);
}

KEEP void *compute(void *unused) {
    BURN(300);
    return unused;
}

KEEP void nap(void) { usleep(300 * 1000); }

static int crowd(void) {
    cpu_set_t one;
    pthread_t rival;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one)) return 1;
    pthread_create(&rival, NULL, compute, NULL);
    compute(NULL);
    pthread_join(rival, NULL);
    nap();
    return 0;
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) return crowd();
    FOR_CPU_MS(300) {
        char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, BYTES, MADV_NOHUGEPAGE);
        touch(memory);
        munmap(memory, BYTES);
    }
    drain(open("/dev/zero", O_RDONLY));
    compute(NULL);
    return 0;
}
