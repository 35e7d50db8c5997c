#include <stdio.h>
#include "burn.h"

int main(int argc, char **argv)
{
    int sum = 0;
    KEEP void inner(int step) { sum += step * argc; }
    for (int i = 0; i < 100; i++)
        inner(i);
    printf("%d\n", argv ? sum : 0);
}
