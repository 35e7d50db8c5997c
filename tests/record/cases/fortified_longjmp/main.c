#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include "burn.h"

enum { BYTES = 64 << 10 };
static sigjmp_buf recovery;

KEEP void on_signal(int number) { siglongjmp(recovery, number); }
KEEP void recovered(void) {}

KEEP void *work(void *memory)
{
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = BYTES}, NULL);
    if (sigsetjmp(recovery, 1))
        recovered();
    else
        raise(SIGUSR1);
    return NULL;
}

int main(void)
{
    char high_memory[BYTES];
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    pthread_create(&thread, NULL, work, high_memory);
    pthread_join(thread, NULL);
}
