/* For programs in AArch64 assembly: what begins and ends a function. */
#define FUNCTION(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

.section .note.GNU-stack, "", %progbits
.text
