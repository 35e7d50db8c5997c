#include <pthread.h>
#include <unistd.h>
#include "burn.h"

KEEP void *work(void *unused) { return unused; }

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}
