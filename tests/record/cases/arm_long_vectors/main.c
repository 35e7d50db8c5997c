#include <assert.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include "burn.h"

enum { LONGEST_VECTOR = 256 };
static char alternate[128 << 10];

KEEP void handler(int number, siginfo_t *info, void *context)
{
    /* The kernel's frame record must have moved with the rest of the frame. */
    char *record = *(char **)__builtin_frame_address(0);
    assert(info->si_signo == number && record > alternate && record < alternate + sizeof alternate);
    ((ucontext_t *)context)->uc_mcontext.pc += 4;
    BURN(200);
}

/* A system call would discard the upper parts of the vectors, so a breakpoint raises the signal. */
#define TRAP(load, store) __asm__ volatile(load "; brk 0; " store : : "r"(before), "r"(after) : "v20", "memory")

KEEP void interrupted(void)
{
    char before[LONGEST_VECTOR], after[LONGEST_VECTOR];
    int bytes = 16;
    for (int i = 0; i < LONGEST_VECTOR; i++)
        before[i] = i + 1;
    if (getauxval(AT_HWCAP) & HWCAP_SVE) {
        bytes = prctl(PR_SVE_SET_VL, LONGEST_VECTOR) & PR_SVE_VL_LEN_MASK;
        TRAP(".arch_extension sve; ldr z20, [%0]", "str z20, [%1]");
    } else {
        TRAP("ldr q20, [%0]", "str q20, [%1]");
    }
    assert(memcmp(before, after, bytes) == 0);
}

int main(void)
{
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
    interrupted();
}
