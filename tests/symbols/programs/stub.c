/* Spends its time in the linker's stub for strlen. Some processors hardly ever take an interrupt at a stub's one
 * jump, so the stub is made to jump to itself until a timer puts that right. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

static void *volatile *slot, *function;

static void release(int signal) { *slot = function; }

int main(int argc, char **argv) {
    char *stub;
    int32_t distance;
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
    size_t length = strlen(argv[0]);
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    memcpy(&distance, jump + 2, sizeof distance);
    slot = (void **)(jump + 6 + distance);
    if (mprotect((void *)((uintptr_t)slot & -4096), 4096, PROT_READ | PROT_WRITE)) return 2;
    function = *slot;
    *slot = stub;
    signal(SIGVTALRM, release);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 100000}}, NULL);
    return strlen(argv[0]) != length;
}
