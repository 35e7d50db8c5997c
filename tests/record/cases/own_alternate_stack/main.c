#include <alloca.h>
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include "burn.h"

enum { SIZE = 48 << 10, CANARY = 4096, BYTES_LEFT = 512 };
static char memory[CANARY + SIZE], *const low = memory + CANARY;
static sigjmp_buf escape;

static int is_alternate(void *address) { return (char *)address > low && (char *)address < low + SIZE; }
KEEP void nested(int number) { assert(is_alternate(&number)); }

KEEP void handler(int number, siginfo_t *info, void *context)
{
    static int calls;
    stack_t now;
    assert(is_alternate(&now) && is_alternate(context) && info->si_signo == number);
    assert(sigaltstack(NULL, &now) == 0 && now.ss_sp == low && now.ss_flags == SS_ONSTACK);
    assert(sigaltstack(&now, NULL) == -1);
    raise(SIGUSR2);
    if (calls++ % 2)
        siglongjmp(escape, 1);
    volatile char *filler = alloca((char *)&now - low - BYTES_LEFT);
    filler[0] = 0;
    BURN(300);
}

KEEP double interrupted(double value)
{
    for (int i = 0; i < 4; i++)
        if (!sigsetjmp(escape, 1))
            raise(SIGUSR1);
    return value * 3;
}

KEEP void ordinary(void) { BURN(200); }

int main(void)
{
    stack_t before;
    struct sigaction seen;
    assert(sigaltstack(&(stack_t){.ss_sp = low, .ss_size = SIZE}, &before) == 0 && before.ss_flags == SS_DISABLE);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = nested, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGUSR2, NULL, &seen);
    assert(seen.sa_handler == nested && !(seen.sa_flags & SA_SIGINFO));
    printf("%.1f\n", interrupted(1.5));
    for (int i = 0; i < CANARY; i++)
        assert(memory[i] == 0);

    /* While no handler runs, the memory is the program's to reuse. */
    memset(low, 7, SIZE);
    ordinary();
    for (int i = 0; i < SIZE; i++)
        assert(low[i] == 7);
}
