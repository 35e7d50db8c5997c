#include <stdio.h>

long mended(long), multiplies(long);

int main(void)
{
    long (*volatile table[])(long) = {mended, multiplies}, sum = 0;
    for (long i = 0; i < 1000; i++)
        sum += mended(i) + multiplies(i) + table[i % 2](i);
    printf("%ld\n", sum);
}
