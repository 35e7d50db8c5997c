#include <dlfcn.h>
#include <sys/mman.h>
#include "burn.h"

KEEP void reload(void) { dlclose(dlopen("./empty.so", RTLD_NOW)); }

int main(void)
{
    /* Neighbours that differ stay apart, and make the list of mappings slow to read. */
    for (int i = 0; i < 6000; i++)
        mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FOR_CPU_MS(600)
        reload();
}
