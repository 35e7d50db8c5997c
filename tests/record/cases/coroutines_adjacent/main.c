#include <ucontext.h>
#include <unistd.h>
#include "burn.h"

static char stacks[2][16 << 10];
static ucontext_t scheduler, contexts[2];

KEEP void yield(void) { swapcontext(&contexts[1], &scheduler); }

KEEP void suspended(void) { yield(); }

KEEP void active(void)
{
    BURN(300);
    usleep(200000);
}

int main(void)
{
    for (int i = 1; i >= 0; i--) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], i ? suspended : active, 0);
        swapcontext(&scheduler, &contexts[i]);
    }
}
