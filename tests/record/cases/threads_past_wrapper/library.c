#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

/* With every signal blocked, as jemalloc starts its own. */
static void run(__typeof__(pthread_create) *create, void *(*function)(void *))
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    create(&thread, NULL, function, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_join(thread, NULL);
}

void through_next(void *(*function)(void *)) { run(dlsym(RTLD_NEXT, "pthread_create"), function); }
void through_handle(void *(*function)(void *)) { run(dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create"), function); }

/* A second library that stands in for the function, so that one call meets both our wrappers. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, function, argument);
}
