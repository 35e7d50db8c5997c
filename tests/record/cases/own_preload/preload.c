#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

void __cyg_profile_func_enter(void *function, void *site) { puts(function && site ? "entered" : "damaged"); }

int pthread_create(void *thread, void *attributes, void *function, void *argument)
{
    /* The recorder has this library too. */
    if (!strcmp(program_invocation_short_name, "prog"))
        puts("wrapped");
    return ((__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, function, argument);
}
