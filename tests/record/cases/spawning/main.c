#define _GNU_SOURCE
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define IN_CHILD(start, call) do { \
    if (start() == 0) { \
        call; \
        _exit(127); \
    } \
    wait(NULL); \
} while (0)

int main(void)
{
    char *none[] = {NULL}, *one[] = {"WORD=own", NULL}, *arguments[] = {"worker", "array", NULL}, line[80];
    pid_t pid;
    IN_CHILD(vfork, execve("./worker", arguments, none));
    IN_CHILD(fork, execle("./worker", "worker", "a", "b", "c", "d", "e", "f", "g", "h", "listed", NULL, one));
    posix_spawn(&pid, "./worker", NULL, NULL, arguments, one);
    wait(NULL);

    clearenv();
    setenv("PATH", "/nowhere:.", 1);
    if (execl("./missing", "missing", NULL) != -1)
        return 1;
    IN_CHILD(vfork, execlp("worker", "worker", "searched", NULL));
    posix_spawnp(&pid, "worker", NULL, NULL, arguments, none);
    wait(NULL);
    if (system("worker 'by system'"))
        return 2;
    FILE *pipe = popen("worker by-popen", "r");
    fputs(fgets(line, sizeof line, pipe), stdout);
    return pclose(pipe);
}
