#include <signal.h>
#include <unistd.h>
#include "burn.h"

KEEP void step(void) {}

KEEP void steps(int count)
{
    while (count--)
        step();
}

KEEP void late_work(void) { BURN(200); }

int main(void)
{
    steps(1000);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        usleep(100000);
        steps(20);
        late_work();
        _exit(0);
    }
    steps(300);
}
