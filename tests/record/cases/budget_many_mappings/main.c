#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include "burn.h"

enum { PAGES = 10000, PAGE = 4096 };

/* Counts down from 10,000, and returns. */
static const unsigned char CODE[] = {0xb9, 0x10, 0x27, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};

/* As before Linux 6.11, where the only way to find a mapping is to list them all. */
static void forbid_queries(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

KEEP void compiled(void) { BURN(300); }

int main(int argc, char **argv)
{
    char *pages = mmap(NULL, 2L * PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int next = 0;
    if (argv[argc - 1][0] == '-')
        forbid_queries();
    for (int i = 0; i < PAGES; i++)
        mprotect(memcpy(pages + 2L * i * PAGE, CODE, sizeof CODE), PAGE, PROT_READ | PROT_EXEC);
    FOR_CPU_MS(900)
        for (int i = 0; i < 100; i++)
            ((void (*)(void))(pages + 2L * (next++ % PAGES) * PAGE))();
    compiled();
}
