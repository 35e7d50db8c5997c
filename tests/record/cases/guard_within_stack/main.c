#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include "burn.h"

enum { PAGE = 64 << 10 };

KEEP void unguarded(void) { BURN(200); }
KEEP void coroutine(void) { BURN(200); }

KEEP void host(void)
{
    static ucontext_t outer, inner;
    char area[3 * PAGE], *stack = area + (-(unsigned long)area % PAGE);
    unguarded();
    mprotect(stack + PAGE, PAGE, PROT_NONE);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = PAGE};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
    mprotect(stack + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

int main(void) { host(); }
