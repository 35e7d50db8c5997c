#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include "burn.h"

extern __typeof__(posix_spawn) first_spawn, first_spawnp;
__asm__(".symver first_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver first_spawnp, posix_spawnp@GLIBC_2.2.5");

KEEP void in_child(void) {}

int main(int argc, char **argv)
{
    __typeof__(posix_spawn) *forms[] = {first_spawn, first_spawnp, posix_spawn, posix_spawnp};
    if (argc > 1) {
        in_child();
        return 0;
    }
    for (int i = 0; i < 4; i++) {
        pid_t pid;
        int error = forms[i](&pid, "./script", NULL, NULL, argv, (char *[]){NULL});
        wait(NULL);
        puts(error == ENOEXEC ? "refused" : error ? "failed" : "ran");
    }
}
