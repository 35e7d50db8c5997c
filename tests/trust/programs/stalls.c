/* Stops its parent, the recorder, and meanwhile works with a stack so large that few samples fit. */
#include <signal.h>
#include <unistd.h>

#include "burn.h"

KEEP void work(void) {
    volatile char frame[3 << 20];
    frame[0] = 1;
    BURN(600);
    frame[1] = frame[0];
}

int main(void) {
    kill(getppid(), SIGSTOP);
    work();
    return kill(getppid(), SIGCONT);
}
