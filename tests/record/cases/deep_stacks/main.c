#include <pthread.h>
#include "burn.h"

KEEP void bottom(void) { BURN(400); }

KEEP void descend(int depth)
{
    volatile char local[256];
    local[0] = 1;
    if (depth)
        descend(depth - local[0]);
    else
        bottom();
}

KEEP void huge_frame(void)
{
    volatile char array[64 << 20];
    array[0] = 0;
    descend(array[0]);
}

KEEP void *large_stack(void *unused)
{
    huge_frame();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 80 << 20);
    descend(5000);
    pthread_create(&thread, &attributes, large_stack, NULL);
    pthread_join(thread, NULL);
}
