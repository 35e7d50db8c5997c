/* Usage: jit [nameless]
 * Generates code, and names it in its perf map unless told not to. Of 0.8 s, "first" takes a quarter.
 * "second" then takes its place in memory for a half. The last quarter is in native(), which is called
 * through "bridge", a trampoline with no frame pointer like CPython's. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "burn.h"

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char LOOP[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
/* sub $8,%rsp; call *%rdi; add $8,%rsp; ret */
static const unsigned char BRIDGE[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08, 0xc3};
#else
/* stp x29,x30,[sp,-16]!; mov x29,sp; 1: subs x0,x0,1; b.ne 1b; ldp x29,x30,[sp],16; ret */
static const unsigned LOOP[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400, 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
/* The same, with blr x0 for the loop. */
static const unsigned BRIDGE[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static FILE *map;

static void *emit(char *place, const void *code, size_t size, const char *name)
{
    memcpy(place, code, size);
    __builtin___clear_cache(place, place + size);
    if (map)
        fprintf(map, "%lx %zx %s\n", (unsigned long)place, size, name), fflush(map);
    return place;
}

KEEP void native(void) { BURN(200); }
KEEP void run(void (*loop)(long), int ms) { FOR_CPU_MS(ms) loop(1000000); }
KEEP void cross(void (*bridge)(void (*)(void))) { bridge(native); __asm__ volatile(""); }

int main(int argc, char **argv)
{
    char path[64], *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    map = argc > 1 && *argv[1] ? NULL : fopen(path, "w");
    run(emit(page, LOOP, sizeof LOOP, "first"), 200);
    /* The recorder takes a sample some milliseconds after the fact. */
    usleep(200000);
    run(emit(page, LOOP, sizeof LOOP, "second"), 400);
    cross(emit(page + 64, BRIDGE, sizeof BRIDGE, "bridge"));
    return 0;
}
