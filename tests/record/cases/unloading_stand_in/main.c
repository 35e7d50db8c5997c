#include <dlfcn.h>
#include <sys/mman.h>
#include "burn.h"

/* The library stays loaded, so the only system calls are those of the runtime's wrapper. */
KEEP void reopen(void)
{
    for (int i = 0; i < 1000; i++)
        dlclose(dlopen("libc.so.6", RTLD_NOW));
}

KEEP void reload(void) { dlclose(dlopen("./empty.so", RTLD_NOW)); }

int main(void)
{
    /* So many that the budget allows few samples after the first of each class. */
    for (int i = 0; i < 30000; i++)
        mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FOR_CPU_MS(200)
        reopen();
    FOR_CPU_MS(800)
        reload();
}
