#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include "burn.h"

enum { BYTES_LEFT = 1200 };

KEEP void at_the_edge(void) { BURN(600); }

KEEP void *fill(void *unused)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);
    volatile char *filler = alloca((char *)&size - (char *)low - BYTES_LEFT);
    filler[0] = 0;
    at_the_edge();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_create(&thread, &attributes, fill, NULL);
    pthread_join(thread, NULL);
}
