#include <dlfcn.h>
#include <stdio.h>
#include "burn.h"

KEEP void *use(const char *path, int ms)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*run)(int) = (void (*)(int))dlsym(plugin, "run");
    run(ms);
    dlclose(plugin);
    return (void *)run;
}

int main(void)
{
    int same = 0;
    for (int i = 0; i < 500; i++) {
        void *first = use("./red.so", i % 250 ? 0 : 150);
        same += first == use("./tan.so", i % 250 ? 0 : 450);
    }
    puts(same > 250 ? "addresses were reused" : "addresses differed");
}
