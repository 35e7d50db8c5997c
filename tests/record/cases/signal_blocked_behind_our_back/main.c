#include <signal.h>
#include <unistd.h>
#include "burn.h"

KEEP void hidden(void) { BURN(400); }
KEEP void visible(void) { BURN(400); }

int main(void)
{
    unsigned long all = -1, old;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, 8);
    hidden();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, NULL, 8);
    visible();
}
