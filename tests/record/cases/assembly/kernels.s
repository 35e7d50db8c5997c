# Each function counts its argument down to zero, and hides its caller in a way of its own.

# No table, and the frame pointer holds data.
	.globl undescribed
	.type undescribed, @function
undescribed:
	push %rbp
	push %rbx
	sub $40, %rsp
	mov %rdi, %rbp
1:	dec %rbp
	jnz 1b
	add $40, %rsp
	pop %rbx
	pop %rbp
	ret
	.size undescribed, . - undescribed

# An entry that says nothing, and so takes the zero on the realigned stack for the return address.
	.globl misdescribed
	.type misdescribed, @function
misdescribed:
	.cfi_startproc
	push %rbx
	mov %rsp, %rbx
	sub $0x7080, %rsp
	and $-4096, %rsp
	movq $0, (%rsp)
1:	dec %rdi
	jnz 1b
	mov %rbx, %rsp
	pop %rbx
	ret
	.cfi_endproc
	.size misdescribed, . - misdescribed

# A right entry that needs r11. The function leaves by a jump, so nothing else would find the caller.
	.globl by_other_register
	.type by_other_register, @function
by_other_register:
	.cfi_startproc
	mov %rsp, %r11
	.cfi_def_cfa_register r11
	sub $200, %rsp
	and $-64, %rsp
1:	dec %rdi
	jnz 1b
	lea 8(%r11), %rsp
	jmp *(%r11)
	.cfi_endproc
	.size by_other_register, . - by_other_register

# No table and no ret, with room for the return addresses of earlier calls to lie about in its frame.
	.globl only_by_search
	.type only_by_search, @function
only_by_search:
	sub $1024, %rsp
1:	dec %rdi
	jnz 1b
	add $1024, %rsp
	pop %rax
	jmp *%rax
	.size only_by_search, . - only_by_search

	.section .note.GNU-stack, "", @progbits
