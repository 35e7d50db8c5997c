#include <stdio.h>

#define EACH(do) \
    do(tiny) do(jumps) do(names_page) do(names_address) do(decides) do(jumps_if_odd) do(loops) \
    do(loops_after_signing) do(switches) do(goes_to_label) do(has_literal) do(splits) do(loads_literal) do(asks)
#define DECLARE(name) long name(long);
#define NAME(name) name,
#define CALL(name) sum = 3 * sum + name(i % 4 + 1);

EACH(DECLARE)
static long (*volatile table[])(long) = {EACH(NAME)};

__attribute__((noipa)) unsigned long through_pointer(long x)
{
    unsigned long sum = 0;
    for (unsigned k = 0; k < sizeof table / sizeof *table; k++)
        sum = 3 * sum + table[k](x);
    return sum;
}

int main(void)
{
    unsigned long sum = 0;
    for (long i = 0; i < 1000; i++) {
        sum += through_pointer(i % 4 + 1);
        EACH(CALL)
    }
    printf("%lx\n", sum);
}
