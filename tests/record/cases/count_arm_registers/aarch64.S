#include "functions.h"
    .arch armv8.2-a+sve

#define GENERAL 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27
#define SIXTEEN 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
#define VECTORS SIXTEEN,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

FUNCTION(direct)
    ret
END(direct)

FUNCTION(pointed)
    ret
END(pointed)

/* long NAME(const struct state *in, struct state *out, long has_sve): fills every register, makes a call,
 * and stores them all. If `forks` is set, a child does that, and the parent gets its id. */
.macro probe name, call, forks=0
FUNCTION(\name)
    stp x29, x30, [sp, -176]!
    stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]
    stp x27, x28, [sp, 80]; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]
    stp d14, d15, [sp, 144]; stp x1, x2, [sp, 160]
    mov x29, x0
.if \forks
    mov x0, 17; mov x1, 0; mov x8, 220; svc 0
    cbnz x0, 5f
    ldr x2, [sp, 168]
.endif
    add x0, x29, 256
    cbnz x2, 1f
    .irp n, VECTORS; ldr q\n, [x0, 16 * \n]; .endr
    b 2f
1:  .irp n, VECTORS; ldr z\n, [x0, \n, mul vl]; .endr
    add x0, x0, 8192
    ptrue p0.b, vl3; wrffr p0.b
    .irp n, SIXTEEN; ldr p\n, [x0, \n, mul vl]; .endr
2:  ldr x0, [x29, 224]; msr nzcv, x0
    .irp n, GENERAL; ldr x\n, [x29, 8 * \n]; .endr
    adr x28, pointed
    \call
    ldp x29, x28, [sp, 160]
    .irp n, GENERAL; str x\n, [x29, 8 * \n]; .endr
    mrs x0, nzcv; str x0, [x29, 224]
    add x0, x29, 256
    cbnz x28, 3f
    .irp n, VECTORS; str q\n, [x0, 16 * \n]; .endr
    b 4f
3:  .irp n, VECTORS; str z\n, [x0, \n, mul vl]; .endr
    add x0, x0, 8192
    .irp n, SIXTEEN; str p\n, [x0, \n, mul vl]; .endr
    rdffr p0.b; cntp x0, p0, p0.b; str x0, [x29, 232]
4:  mov x0, 0
5:  ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]; ldp x25, x26, [sp, 64]
    ldp x27, x28, [sp, 80]; ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]
    ldp d14, d15, [sp, 144]
    ldp x29, x30, [sp], 176
    ret
END(\name)
.endm

    probe by_site, "bl direct"
    probe by_pointer, "blr x28"
    probe by_gate, "bl elsewhere"
    probe after_fork, "bl direct", 1
