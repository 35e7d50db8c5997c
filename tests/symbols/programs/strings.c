#include <string.h>

#include "burn.h"

char empty[1], left[4096], right[4096];
volatile long sink;

int main(void) {
    memset(left, 'x', sizeof left - 1), memset(right, 'x', sizeof right - 1);
    FOR_CPU_MS(150) for (int i = 0; i < 50000; i++) sink = strlen(empty);
    FOR_CPU_MS(40) for (int i = 0; i < 5000; i++) sink = strcmp(left, right);
}
