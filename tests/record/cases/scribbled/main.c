#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "burn.h"

KEEP void work(void) { BURN(30); }

/* Stray bytes near the start; at last, all over, numbers that could be states, ids and lengths. */
static void scribble(int round, int *start, int *end)
{
    for (int i = 0; i < 300; i++)
        ((unsigned char *)start)[rand() % (round % 2 ? 1024 : 4096)] = rand();
    for (int *word = start; round == 5 && word < end; word++)
        *word = rand() % (rand() % 2 ? 4 : 1 << 26) | (word < start + 128) << 14;
}

int main(void)
{
    char line[512];
    for (int round = 0; round < 7; round++) {
        work();
        FILE *maps = fopen("/proc/self/maps", "r");
        for (void *start, *end; fgets(line, sizeof line, maps);)
            if (strstr(line, "arcprof-session") && sscanf(line, "%p-%p", &start, &end) == 2)
                scribble(round, start, end);
        fclose(maps);
    }
    puts("survived");
}
