/* Traces a child that works for a while. Any stop of the child is a failure. */
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
#include "burn.h"

int main(void)
{
    int status;
    if (!fork()) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
            return 2;
        BURN(50);
        return 0;
    }
    wait(&status);
    return !WIFEXITED(status) || WEXITSTATUS(status);
}
