#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>
#include "burn.h"

static char buffer[4 << 20];

int main(void)
{
    struct timespec brief = {0, 20000};
    struct epoll_event event;
    sigset_t none;
    int zero = open("/dev/zero", O_RDONLY), queue = epoll_create1(0);
    assert(zero == 3);
    sigemptyset(&none);
    for (int i = 0; i < 3000; i++) {
        SPIN(20000 + i * 37 % 50000);
        assert(nanosleep(&brief, NULL) == 0);
        SPIN(20000);
        assert(ppoll(NULL, 0, &brief, &none) == 0);
        assert(epoll_wait(queue, &event, 1, i % 100 == 0) == 0);
        if (i % 10 == 0)
            assert(read(zero, buffer, sizeof buffer) == sizeof buffer);
    }
    execlp("true", "true", NULL);
    return 1;
}
