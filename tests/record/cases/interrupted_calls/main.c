#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "burn.h"

enum { ROUNDS = 50, LINKS = 30 };
static int replies[2];
static volatile int last_signal;

static void on_signal(int number)
{
    last_signal = number;
    assert(write(replies[1], "h", 1) == 1);
}

/* A FIFO whose path takes the kernel so long to follow that a tick often lands in the call. */
static void make_distant_fifo(void)
{
    char target[4000], name[8];
    for (size_t i = 0; i < sizeof target; i++)
        target[i] = "./"[i % 2];
    for (int link = 0; link < LINKS; link++) {
        sprintf(target + 3900, "%d", link + 1);
        sprintf(name, "%d", link);
        assert(symlink(target, name) == 0);
    }
    assert(mkfifo(target + 3900, 0600) == 0);
}

KEEP void wait_for_writer(void)
{
    assert(open("0", O_RDONLY) == -1 && errno == EINTR && last_signal == SIGUSR2);
    assert(write(replies[1], "r", 1) == 1);
}

static void signal_once_asleep(pid_t child, int number, const char *expected)
{
    char text[512];
    sprintf(text, "/proc/%d/stat", child);
    int file = open(text, O_RDONLY);
    do {
        usleep(500);
        text[pread(file, text, sizeof text - 1, 0)] = 0;
    } while (strrchr(text, ')')[2] != 'S');
    close(file);
    kill(child, number);
    for (; *expected; expected++)
        assert(read(replies[0], text, 1) == 1 && *text == *expected);
}

int main(void)
{
    make_distant_fifo();
    assert(pipe(replies) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int round = 0; round < ROUNDS; round++)
            wait_for_writer();
        return 0;
    }
    for (int round = 0; round < ROUNDS; round++) {
        /* Ends the test if the child waits on. */
        alarm(20);
        signal_once_asleep(child, SIGUSR1, "h");
        signal_once_asleep(child, SIGUSR2, "hr");
    }
}
