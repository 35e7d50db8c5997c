#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>

long outer(long), leaf(long);

static sigjmp_buf back;
static void on_illegal(int signal) { siglongjmp(back, 1); }

int main(void)
{
    long (*volatile pointer)(long) = outer, sum = 0;
    for (long i = 0; i < 1000; i++)
        sum += outer(i) + pointer(i);
    printf("%ld\n", sum);

#ifndef UNMARKED
    /* A call that lands past the mark must still fail, where the processor checks that. */
    signal(SIGILL, on_illegal);
    pointer = (long (*)(long))((char *)leaf + 8);
    if (getauxval(AT_HWCAP2) & HWCAP2_BTI && !sigsetjmp(back, 1))
        printf("not guarded: %ld\n", pointer(0));
#endif
}
