#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "burn.h"

KEEP void work(void) { BURN(30); }

int main(void)
{
    char line[512];
    for (int round = 0; round < 6; round++) {
        work();
        FILE *maps = fopen("/proc/self/maps", "r");
        for (unsigned long start, end; fgets(line, sizeof line, maps);)
            if (strstr(line, "arcprof-session") && sscanf(line, "%lx-%lx", &start, &end) == 2)
                for (int i = 0; i < 300; i++)
                    ((unsigned char *)start)[rand() % (round % 2 ? 1024 : 4096)] = rand();
        fclose(maps);
    }
    puts("survived");
}
