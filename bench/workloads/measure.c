/* Usage: measure FILE [NAME=VALUE...] COMMAND...
 * Runs a command, and writes to FILE its CPU seconds, its wall seconds, its peak memory in KiB and
 * the monotonic time of its end. Under a profiler, this leaves the profiler's own work out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

int main(int argc, char **argv)
{
    struct rusage usage;
    int status;
    if (argc < 3)
        return 2;
    double start = now();
    if (fork() == 0) {
        char **word = argv + 2;
        while (strchr(*word, '='))
            putenv(*word++);
        execvp(*word, word);
        _exit(127);
    }
    wait4(-1, &status, 0, &usage);
    double end = now(), cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    FILE *out = fopen(argv[1], "w");
    fprintf(out, "%f %f %ld %f\n", cpu, end - start, usage.ru_maxrss, end);
    return fclose(out) || status;
}
