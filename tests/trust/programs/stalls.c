/* Stops its parent, the recorder, and meanwhile works with no room for its buffer of samples to grow. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "burn.h"

KEEP void work(int ms) {
    volatile char frame[8 << 10];
    frame[0] = 1;
    BURN(ms);
    frame[1] = frame[0];
}

int main(void) {
    work(50);
    kill(getppid(), SIGSTOP);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
    work(600);
    return kill(getppid(), SIGCONT);
}
