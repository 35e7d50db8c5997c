/* The test renames these functions, and this file, to text that formats could take for syntax. */
#define _GNU_SOURCE
#include <pthread.h>

#include "burn.h"

void first(void) { BURN(40); /* </script><img src=x onerror=alert(1)><!-- */ }
void second(void) { BURN(40); }
void third(void) { BURN(40); }
void fourth(void) { BURN(40); }
void fifth(void) { BURN(40); }

void *work(void *unused) {
    pthread_setname_np(pthread_self(), "</script>\"\n\033[m");
    fourth();
    fifth();
    return unused;
}

int main(void) {
    pthread_t thread;
    first();
    second();
    third();
    pthread_create(&thread, NULL, work, NULL);
    return pthread_join(thread, NULL);
}
