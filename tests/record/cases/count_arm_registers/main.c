#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

struct state {
    unsigned long general[28], flags, first_faults, unused[2];
    unsigned char vectors[32 * 256], predicates[16 * 32];
};

typedef long probe(const struct state *in, struct state *out, long has_sve);
probe by_site, by_pointer, by_gate, after_fork;

static int changes(probe *run, unsigned long flags)
{
    static struct state in, out;
    long has_sve = getauxval(AT_HWCAP) & HWCAP_SVE, bytes = 16;
    if (has_sve)
        __asm__ volatile(".arch_extension sve; rdvl %0, 1" : "=r"(bytes));
    for (unsigned i = 0; i < sizeof in; i++)
        ((unsigned char *)&in)[i] = 1 + i % 251;
    in.flags = flags << 28, in.first_faults = 3;
    memset(&out, 0, sizeof out);
    int status, child = run(&in, &out, has_sve);
    if (child)
        return waitpid(child, &status, 0) != child || status != 0;
    /* The linker's stub changes these two. */
    if (run == by_gate)
        out.general[16] = in.general[16], out.general[17] = in.general[17];
    int changed = memcmp(&in, &out, has_sve ? 240 : 232) || memcmp(in.vectors, out.vectors, 32 * bytes) ||
                  (has_sve && memcmp(in.predicates, out.predicates, 2 * bytes));
    if (run == after_fork)
        _exit(changed);
    return changed;
}

int main(void)
{
    probe *probes[] = {by_site, by_pointer, by_gate, after_fork};
    for (int k = 0; k < 4; k++) {
        int changed = 0;
        for (int flags = 15; flags >= 0; flags--)
            changed += changes(probes[k], flags);
        printf("%d\n", changed);
        fflush(stdout);
    }
}
