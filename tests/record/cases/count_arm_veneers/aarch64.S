#include "functions.h"

FUNCTION(leaf)
    add x0, x0, 1
    ret
END(leaf)

/* The sequence of the Cortex-A53's erratum 843419, at the end of a page. */
    .p2align 12
    .skip 0xff8 - 4
FUNCTION(mended)
    mov x3, x0
    adrp x1, seven
    ldr x2, [sp]
    ldr x1, [x1, :lo12:seven]
    add x0, x3, x1
    b leaf
END(mended)

/* That of its erratum 835769. */
FUNCTION(multiplies)
    ldr x2, [sp]
    madd x0, x0, x0, x0
    b leaf
END(multiplies)

    .data
    .p2align 3
seven:
    .quad 7
