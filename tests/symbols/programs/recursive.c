/* walk() jumps to leaf() only when it was called by itself, so it is above leaf() all the same. */
#include "burn.h"

volatile long sink;

KEEP void leaf(void) { BURN(2); }

KEEP void walk(int depth) {
    if (depth == 0) return leaf();
    for (int i = 0; i < 8; i++) walk(depth - 1);
    sink++;
}

int main(void) { walk(2); }
