/* Moves its code to anonymous memory at the same addresses, as servers do to get huge pages.
 * With -DDELETES it deletes its file instead, as a rebuild would. */
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

extern char etext[];

KEEP void heavy(void) { BURN(60); }

int main(int argc, char **argv) {
#ifdef DELETES
    heavy();
    unlink(argv[0]);
#else
    uintptr_t page = getpagesize(), start = (uintptr_t)main & -page, size = (((uintptr_t)etext + page - 1) & -page) - start;
    char *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC)) return 1;
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED) return 1;
#endif
    heavy(), heavy(), heavy();
    return 0;
}
