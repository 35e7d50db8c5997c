/* Usage: loader keep|close LIBRARY...
 * Runs each library's work() from a copy in a memfd, whose descriptor it keeps or closes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef LINKED
void work(void);
int main(void) { work(); }
#else
int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        char path[32];
        int copy = memfd_create("plugin", 0);
        sendfile(copy, open(argv[i], O_RDONLY), NULL, 1 << 30);
        sprintf(path, "/proc/self/fd/%d", copy);
        void (*work)(void) = (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work");
        if (!strcmp(argv[1], "close")) close(copy);
        work();
    }
}
#endif
