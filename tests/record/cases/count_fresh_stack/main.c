#include <stdio.h>
#include <sys/mman.h>
#include "burn.h"

KEEP void work(void) { __asm__ volatile(""); }

/* Like the C library's start of a thread or of a spawned child: `begin` is jumped to with an empty stack. */
void run_on(char *top);
__asm__(".text\n"
        ".type run_on, @function\n"
        "run_on: .cfi_startproc\n"
        "    push %rbx; .cfi_adjust_cfa_offset 8\n"
        "    mov %rsp, %rbx\n"
        "    mov %rdi, %rsp\n"
        "    lea begin(%rip), %rax\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".type begin, @function\n"
        "begin: .cfi_startproc; .cfi_undefined rip\n"
        "    mov $0, %eax\n"
        "    call work\n"
        "    mov %rbx, %rsp\n"
        "    pop %rbx\n"
        "    ret\n"
        "    .cfi_endproc\n");

int main(void)
{
    enum { STACK = 256 << 10, PAGE = 4096 };
    char *stack = mmap(NULL, STACK + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(stack + STACK, PAGE, PROT_NONE))
        return 1;
    for (int i = 0; i < 100; i++)
        run_on(stack + STACK);
    puts("done");
}
