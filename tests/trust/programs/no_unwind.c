/* Works beneath hand-written code that is called through a pointer and has no unwind table, no frame
 * pointer and no `ret`. */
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
        "    pop %rax\n"
        "    jmp *%rax\n"
        ".size opaque, . - opaque\n");

int main(void) {
    void (*volatile pointer)(void) = opaque;
    pointer();
    return 0;
}
