/* Usage: server MODE
 * Prints "ready", then works until its standard input ends. A byte there asks for that many rounds
 * more, however long a busy machine takes over them. It fails if any wait of its own fails or ends
 * early, and else prints the share of the wall time that heavy took. The modes:
 *   split   heavy and light take 75% and 25% of both its running and its waiting
 *   kernel  in_kernel and in_user take half of its CPU time each
 *   deep    shallow and the bottom of a 200 KB stack take half each
 *   family  see family() */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>
#include "burn.h"

static void check(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

/* Each of these fails with EINTR if the thread is signalled or, in epoll_wait, stopped. */
KEEP void rest(int ms)
{
    static int set;
    struct epoll_event event;
    set = set ? set : epoll_create1(0);
    double start = WALL_MS();
    check(epoll_wait(set, &event, 1, ms / 2) == 0, "epoll_wait");
    check(poll(NULL, 0, ms / 4) == 0, "poll");
    check(usleep(ms * 250) == 0, "usleep");
    check(WALL_MS() - start >= ms, "woke early");
}

KEEP void heavy(void) { BURN(45); rest(60); }
KEEP void light(void) { BURN(15); rest(20); }

KEEP void in_user(void) { BURN(30); }
KEEP void in_kernel(void)
{
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(30) check(read(zeros, buffer, sizeof buffer) > 0, "read");
    close(zeros);
}

KEEP void shallow(void) { BURN(20); }
KEEP void descend(int levels)
{
    volatile char room[1000];
    room[0] = 0;
    if (levels)
        descend(levels - 1);
    else
        BURN(20);
    room[1] = room[0];
}

static void await_line(void) { check(read(0, &(char){0}, 1) == 1, "read"); }
KEEP void *old_thread(void *unused) { await_line(); BURN(200); return unused; }
KEEP void *new_thread(void *unused) { pthread_setname_np(pthread_self(), "newcomer"); BURN(200); return unused; }
KEEP void old_child(void) { await_line(); BURN(200); }
KEEP void new_child(void) { BURN(200); }
KEEP void new_program(void) { BURN(200); }

/* A thread and a child wait for a byte each. Then come a new thread, a child and a program. All five
 * take 0.2 s. */
static void family(char *self)
{
    pthread_t thread;
    if (!fork())
        old_child(), _exit(0);
    pthread_create(&thread, NULL, old_thread, NULL);
    check(write(1, "ready\n", 6) == 6, "write");
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, new_thread, NULL);
    if (!fork())
        new_child(), _exit(0);
    if (!fork())
        execl(self, self, "program", NULL), _exit(1);
    pthread_join(thread, NULL);
    while (wait(NULL) > 0) {}
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "split";
    if (!strcmp(mode, "program"))
        return new_program(), 0;
    if (!strcmp(mode, "family"))
        return family(argv[0]), 0;
    check(write(1, "ready\n", 6) == 6, "write");
    double in_heavy = 0, in_both = 0;
    struct pollfd input = {0, POLLIN, 0};
    for (int left = -1; left != 0; left -= left > 0) {
        unsigned char rounds = 1;
        if (left < 0 && poll(&input, 1, 0)) {
            check(read(0, &rounds, 1) >= 0, "read");
            left = rounds, in_heavy = in_both = 0;
        }
        if (!strcmp(mode, "kernel")) {
            in_kernel(), in_user();
        } else if (!strcmp(mode, "deep")) {
            shallow(), descend(200);
        } else {
            double start = WALL_MS();
            heavy();
            in_heavy += WALL_MS() - start;
            light();
            in_both += WALL_MS() - start;
        }
    }
    printf("%f", in_both ? 100 * in_heavy / in_both : 0);
    return 0;
}
