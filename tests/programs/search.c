/* search DEPTH SECONDS: a recursive search in which nearly every sample has a stack of its own.
   `heavy` leads to three quarters of the work and `light` to one, and `leaf` does all of it. */
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noipa))

static unsigned long state = 1;
static volatile long sink;

APART void step(int depth);
APART void leaf(void) { for (int i = 0; i < 50000; i++) sink += i; }
APART void left(int depth) { step(depth); sink += 1; }
APART void right(int depth) { step(depth); sink += 2; }

APART void step(int depth)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    if (depth == 0) leaf();
    else if (state >> 63) left(depth - 1);
    else right(depth - 1);
    sink += 3;
}

APART void heavy(int depth) { step(depth); sink += 4; }
APART void light(int depth) { step(depth); sink += 5; }

int main(int count, char **words)
{
    if (count != 3) return 2;
    int depth = atoi(words[1]);
    /* Reading the clock is a system call, so it is done seldom. */
    while (clock() < atof(words[2]) * CLOCKS_PER_SEC)
        for (int i = 0; i < 64; i++) {
            if (state >> 40 & 3) heavy(depth);
            else light(depth);
        }
}
