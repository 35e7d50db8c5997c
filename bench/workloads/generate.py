#!/usr/bin/env python3
"""Write a program of FUNCTIONS functions into DIR, for measuring analyzers at scale.

Every function runs. Each has up to four children in a tree and two calls across the
tree; one in ten calls its parent, which makes cycles. The output is x86-64 assembly
shaped like `gcc -pg` code, because compiling this much C takes minutes.
Build it with `cc -g -pg DIR/*.s`.
"""

import random
import sys
from pathlib import Path

PER_FILE = 500
PADDING = 80  # glibc allows 3 arcs per 100 bytes of text, and gives up when they run out.


def function(name: str, body: str) -> str:
    return f""".globl {name}; .type {name}, @function
{name}: .cfi_startproc
  push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
  mov %rsp, %rbp; .cfi_def_cfa_register %rbp
  sub $16, %rsp; call *mcount@GOTPCREL(%rip)
{body}
9: xor %eax, %eax; leave; .cfi_def_cfa %rsp, 8; ret
.fill {PADDING}, 1, 0x90
.cfi_endproc; .size {name}, .-{name}
"""


def node(n: int, count: int, rng: random.Random) -> str:
    """Spins a little, then makes its calls only if its argument is not zero."""
    children = range(4 * n + 1, min(4 * n + 5, count))
    others = [rng.randrange(n + 1, count) for _ in range(2) if n + 1 < count]
    if n and rng.random() < 0.1:
        others.append((n - 1) // 4)
    lines = [f"  mov ${rng.randrange(1, 60)}, %ecx", "1: dec %ecx; jnz 1b", "  test %edi, %edi; jz 9f"]
    lines += [f"  mov $1, %edi; call f{callee}" for callee in children]
    lines += [f"  mov $0, %edi; call f{callee}" for callee in others]
    return function(f"f{n}", "\n".join(lines))


if len(sys.argv) != 3:
    sys.exit("usage: generate.py FUNCTIONS DIR")
count, out = int(sys.argv[1]), Path(sys.argv[2])
rng = random.Random(count)
rounds = max(1, 2_000_000 // count)
files = {
    "main": function("main", f"  movl ${rounds}, (%rsp)\n1: mov $1, %edi; call f0\n  decl (%rsp); jnz 1b")
}
for first in range(0, count, PER_FILE):
    files[f"part{first}"] = "".join(node(n, count, rng) for n in range(first, min(first + PER_FILE, count)))
out.mkdir(parents=True, exist_ok=True)
for name, text in files.items():
    (out / f"{name}.s").write_text(text + '.section .note.GNU-stack, "", @progbits\n')
