#include <stdio.h>

long enclosed(long);

int main(void)
{
    long sum = 0;
    for (long i = 0; i < 1000; i++)
        sum += enclosed(i);
    printf("%ld\n", sum);
}
