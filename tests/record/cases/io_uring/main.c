#define _GNU_SOURCE
#include <fcntl.h>
#include <liburing.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include "burn.h"

static struct io_uring ring;
static char buffer[4 << 20];
static int file;

/* A long read from the cache gives a tick time to land in the call, before it waits for the timeout. */
static void prepare(void)
{
    static struct __kernel_timespec delay = {0, 500000};
    io_uring_prep_read(io_uring_get_sqe(&ring), file, buffer, sizeof buffer, 0);
    io_uring_prep_timeout(io_uring_get_sqe(&ring), &delay, 0, 0);
}

static int ended_early(int submitted)
{
    struct io_uring_cqe *event;
    int early = submitted != 2 || io_uring_cq_ready(&ring) < 2;
    while (io_uring_wait_cqe_nr(&ring, &event, 2))
        ;
    io_uring_cq_advance(&ring, 2);
    return early;
}

KEEP int through_library(void)
{
    prepare();
    return ended_early(io_uring_submit_and_wait(&ring, 2));
}

KEEP int through_syscall(void)
{
    prepare();
    io_uring_smp_store_release(ring.sq.ktail, ring.sq.sqe_head = ring.sq.sqe_tail);
    return ended_early(syscall(SYS_io_uring_enter, ring.ring_fd, 2, 2, IORING_ENTER_GETEVENTS, NULL, 0));
}

static void wake(int signal) { (void)signal; }

int main(int argc, char **argv)
{
    struct io_uring_cqe *event;
    int early = 0;
    file = open("data", O_RDWR | O_CREAT, 0600);
    if (io_uring_queue_init(8, &ring, 0) || write(file, buffer, sizeof buffer) < 0)
        return 2;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
    /* The runtime cannot see this handler run, so it dares not make a wait go on. */
    if (argc > 1)
        signal(SIGRTMIN, wake);
    FOR_CPU_MS(400)
        early += through_library() + through_syscall();
    printf("%s\n", early <= (argc > 1 ? atoi(argv[1]) : 0) ? "whole waits" : "short waits");

    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    printf("%d\n", io_uring_wait_cqe(&ring, &event));
}
