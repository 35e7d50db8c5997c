#include <errno.h>
#include <immintrin.h>
#include <stdio.h>
#include "burn.h"

void plain_caller(void);

KEEP __m256d add(__m256d a, __m256d b) { return _mm256_add_pd(a, b); }

#define TIMES_8(code) code code code code code code code code

KEEP void realigned(int length)
{
    volatile __m256d wide = {1, 2, 3, 4};
    volatile char variable[length];
    variable[0] = wide[0];
    BURN(400 * variable[0]);
}

int main(void)
{
    __m256d sum = {0}, step = {1, 2, 3, 4};
    errno = 1234;
    TIMES_8(TIMES_8(TIMES_8(sum = add(sum, step);)))
    printf("%g %g %g %g %d\n", sum[0], sum[1], sum[2], sum[3], errno);
    plain_caller();
}
