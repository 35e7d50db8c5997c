/* Two functions with the same code, of which only parse() is called. */
#include "burn.h"

volatile unsigned long sink;

static __attribute__((noinline)) void parse(int count) { for (int i = 0; i < count; i++) sink = sink * 3 + 1; }
static __attribute__((noinline)) void zip(int count) { for (int i = 0; i < count; i++) sink = sink * 3 + 1; }

int main(int argc, char **argv) {
    if (argc > 5) zip(**argv);
    FOR_CPU_MS(80) parse(200000 + argc);
}
