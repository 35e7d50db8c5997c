#include "burn.h"

KEEP void chosen(void) { BURN(20); }

/* It runs before the program has thread-local storage, and calls the hook. */
static void (*choose(void))(void) { return chosen; }
void kernel(void) __attribute__((ifunc("choose")));

/* This one runs before the runtime's constructor, but can be counted. */
KEEP void early(void) {}
__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = early;

int main(void)
{
    for (int i = 0; i < 10; i++)
        kernel();
}
