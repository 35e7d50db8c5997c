/* Works beneath hand-written code that has no unwind table and no frame pointer. */
#include "burn.h"

KEEP void work(void) { BURN(300); }

void opaque(void);
__asm__(".text\n"
        ".type opaque, @function\n"
        "opaque:\n"
        "    push %rbp\n"
        "    mov $8, %ebp\n"
        "    push %rbp\n"
        "    push %rbp\n"
        "    call work\n"
        "    add $16, %rsp\n"
        "    pop %rbp\n"
        "    ret\n"
        ".size opaque, . - opaque\n");

int main(void) {
    opaque();
    return 0;
}
