#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "burn.h"

enum { STACK = 64 << 10 };
static ucontext_t scheduler, contexts[2];

KEEP void step(int ms) { BURN(ms); }

#define COROUTINE(name, index, ms) \
    KEEP void name(void) \
    { \
        for (;;) { \
            step(ms); \
            swapcontext(&contexts[index], &scheduler); \
        } \
    }

COROUTINE(reader, 0, 50)
COROUTINE(writer, 1, 150)

int main(void)
{
    char *mapped = mmap(NULL, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(mapped + STACK, STACK);
    void *stacks[] = {mapped, malloc(STACK)};
    for (int i = 0; i < 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
        makecontext(&contexts[i], i ? writer : reader, 0);
    }
    for (int turn = 0; turn < 8; turn++)
        swapcontext(&scheduler, &contexts[turn % 2]);
}
