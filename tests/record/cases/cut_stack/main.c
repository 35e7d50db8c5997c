#include <pthread.h>
#include "burn.h"

KEEP void bottom(void) { BURN(400); }

KEEP void descend(int depth)
{
    volatile char local[4096];
    local[0] = 1;
    if (depth)
        descend(depth - local[0]);
    else
        bottom();
}

static void *run(void *unused)
{
    descend(4000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 20);
    pthread_create(&thread, &attributes, run, NULL);
    pthread_join(thread, NULL);
}
