/* Usage: budget shallow|array|recursion|mappings
 * Prints the percentage of its CPU time that interruptions took, during a second of work under that
 * kind of stack. A turn of the loop that took over a microsecond was interrupted. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define KEEP __attribute__((noinline))

enum { PAGES = 30000, PAGE = 4096 };

#ifdef __aarch64__
static const unsigned char RETURN[] = {0xc0, 0x03, 0x5f, 0xd6};
#else
static const unsigned char RETURN[] = {0xc3};
#endif

/* Every other page is a function. */
static char *pages;

static long now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

KEEP static void work(void)
{
    long start = now_ns(CLOCK_THREAD_CPUTIME_ID), last = now_ns(CLOCK_MONOTONIC), useful = 0;
    for (long turn = 0; useful < 1000000000; turn++) {
        for (int i = 0; pages && i < 20; i++)
            ((void (*)(void))(pages + turn / 200 % PAGES * 2 * PAGE))();
        long now = now_ns(CLOCK_MONOTONIC);
        useful += now - last < 1000 ? now - last : 0;
        last = now;
    }
    printf("%.1f\n", 100 - 100.0 * useful / (now_ns(CLOCK_THREAD_CPUTIME_ID) - start));
}

KEEP static void under_array(void)
{
    volatile char array[6000 << 10];
    for (size_t i = 0; i < sizeof array; i += PAGE)
        array[i] = 1;
    work();
    array[0] = 0;
}

KEEP static void descend(int depth)
{
    volatile char local[1000];
    local[0] = 1;
    depth ? descend(depth - local[0]) : work();
    local[0] = 0;
}

static void generate_code(void)
{
    pages = mmap(NULL, 2L * PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < PAGES; i++)
        mprotect(memcpy(pages + 2 * i * PAGE, RETURN, sizeof RETURN), PAGE, PROT_READ | PROT_EXEC);
}

int main(int argc, char **argv)
{
    const char *kind = argv[argc - 1];
    if (!strcmp(kind, "mappings"))
        generate_code();
    if (!strcmp(kind, "array"))
        under_array();
    else
        descend(strcmp(kind, "recursion") ? 0 : 6000);
}
