#include "functions.h"

FUNCTION(tiny)
    ret
END(tiny)

FUNCTION(target)
    add x0, x0, 100
    ret
END(target)

FUNCTION(jumps)
    b target
END(jumps)

FUNCTION(names_page)
    adrp x1, seven
    ldr x0, [x1, :lo12:seven]
    ret
END(names_page)

FUNCTION(names_address)
    adr x1, seven
    ldr x0, [x1]
    ret
END(names_address)

FUNCTION(decides)
    tbz x0, 0, 1f
    mov x0, 50
1:  ret
END(decides)

FUNCTION(jumps_if_odd)
    tbnz x0, 0, target
    cmp x0, 2
    b.eq target
    ret
END(jumps_if_odd)

FUNCTION(loops)
    subs x0, x0, 1
    b.ne loops
    ret
END(loops)

FUNCTION(loops_after_signing)
    paciasp
1:  sub x0, x0, 1
    tbnz x0, 0, 1b
    autiasp
    cbnz x0, 2f
    ret
2:  tbz x0, 63, loops_after_signing
    ret
END(loops_after_signing)

/* Only its table shows that the first instruction is a case. */
FUNCTION(switches)
    subs x0, x0, 1
    cset w2, eq
    adrp x1, cases
    add x1, x1, :lo12:cases
    ldrb w2, [x1, w2, uxtw]
    adr x1, .Ldone
    add x2, x1, w2, sxtb 2
    br x2
.Ldone:
    mov x0, 9
    ret
END(switches)

FUNCTION(goes_to_label)
    subs x0, x0, 1
    cset x2, eq
    adrp x1, labels
    add x1, x1, :lo12:labels
    ldr x2, [x1, x2, lsl 3]
    br x2
.Llabel:
    mov x0, 11
    ret
END(goes_to_label)

/* Gives 1 if its literal, which decodes as a call and follows one, is unchanged. */
FUNCTION(has_literal)
    mov x2, x30
    ldr w1, 1f
    sbfiz x1, x1, 2, 26
    adr x3, 1f
    add x1, x1, x3
    adr x3, tiny
    cmp x1, x3
    cset x0, eq
    cbz x2, 2f
    ret
2:  bl abort
1:  .word 0x94000000 + ((.Ltiny - .) >> 2 & 0x3ffffff)
END(has_literal)
    .set .Ltiny, tiny

FUNCTION(splits)
    mov x16, 1000
    cmp x0, 3
    b.ge splits.cold
    ret
END(splits)

FUNCTION(splits.cold)
    cinc x0, x16, eq
    ret
END(splits.cold)

/* The entries of these two cannot be patched. */
FUNCTION(loads_literal)
    ldr x0, 1f
    ret
1:  .quad 13
END(loads_literal)

FUNCTION(waits)
    svc 0
    ret
END(waits)

FUNCTION(asks)
    mov x8, 172
    stp x29, x30, [sp, -16]!
    bl waits
    ldp x29, x30, [sp], 16
    mov x0, 0
    ret
END(asks)

    .data
    .p2align 3
seven:
    .quad 7
labels:
    .quad goes_to_label, .Llabel
cases:
    .byte (switches - .Ldone) / 4, 0
