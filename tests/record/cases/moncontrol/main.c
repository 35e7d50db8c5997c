#include <pthread.h>
#include "burn.h"

void moncontrol(int resume);

KEEP void step(int ms) { BURN(ms); }

KEEP void *phase(void *ms)
{
    for (int i = 0; i < 10; i++)
        step((long)ms);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (int round = 0; round < 4; round++) {
        moncontrol(round % 2);
        pthread_create(&thread, NULL, phase, (void *)10);
        phase((void *)10);
        pthread_join(thread, NULL);
    }
}
