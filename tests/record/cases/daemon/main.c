#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include "burn.h"

KEEP void after_exec(void) { BURN(200); }

KEEP void *serve(void *unused)
{
    BURN(600);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    struct rlimit files;
    if (argc > 1) {
        after_exec();
        return 0;
    }
    if (fork() || setsid() < 0 || fork())
        return 3;
    if (chdir("/") || clearenv())
        return 1;
    closefrom(0);
    usleep(300000);
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max});
    pthread_create(&thread, NULL, serve, NULL);
    pthread_join(thread, NULL);
    setrlimit(RLIMIT_NOFILE, &files);
    execl("/proc/self/exe", argv[0], "again", NULL);
}
