/* Two callers share the time of a BLAS library's matrix product as 1 to 3. */
#include <cblas.h>
#include "burn.h"

enum { LARGEST = 256 };
static double a[LARGEST * LARGEST], b[LARGEST * LARGEST], c[LARGEST * LARGEST];

#define MULTIPLY(n) cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n)

KEEP void small_products(void) { FOR_CPU_MS(300) MULTIPLY(LARGEST / 2); }

KEEP void large_products(void) { FOR_CPU_MS(900) MULTIPLY(LARGEST); }

int main(void)
{
    small_products();
    large_products();
}
