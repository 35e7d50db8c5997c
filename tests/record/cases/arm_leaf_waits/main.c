#include <alloca.h>
#include <pthread.h>
#include <unistd.h>
#include "burn.h"

static const struct timespec nap = {0, 200000000};

/* The C library's `syscall` is a leaf: while it waits, its return address is in a register only. */
#define NAP() syscall(SYS_nanosleep, &nap, NULL)

/* Leaves old frame records where the next function will have its locals. */
KEEP int litter(int depth) { return depth ? litter(depth - 1) + 1 : (int)syscall(SYS_getpid); }

KEEP void direct(void) { NAP(); }

KEEP void variable_frame(int bytes)
{
    volatile char *buffer = alloca(bytes);
    buffer[0] = 0;
    NAP();
    buffer[0] = 0;
}

/* Makes the call itself, in a frame that is measured from the frame pointer. */
KEEP void own_call(int bytes)
{
    volatile char *buffer = alloca(bytes);
    buffer[0] = 0;
    __asm__ volatile("mov x0, %0; mov x1, 0; mov x8, %1; svc 0"
                     : : "r"(&nap), "i"(SYS_nanosleep) : "x0", "x1", "x8", "memory");
    buffer[0] = 0;
}

KEEP void through_pointer(void)
{
    litter(1);
    NAP();
}

/* Nothing on the stack names this one, but its callers are known all the same. */
KEEP __attribute__((no_instrument_function)) void nameless(void) { NAP(); }
KEEP void dispatch(void (*function)(void)) { function(); }

int main(int count, char **arguments)
{
    litter(200);
    direct();
    litter(200);
    variable_frame(3000 * count);
    litter(200);
    own_call(3000 * count);
    dispatch(through_pointer);
    dispatch(nameless);
    (void)arguments;
}
