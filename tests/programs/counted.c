/* A program and, with -DLIBRARY, its library. The program's argument is a shell command to run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))

int near(const char *text);
int near_tail(const char *text);

#ifdef LIBRARY
static KEEP int inner(const char *text) { return strcmp(text, "word") == 0; }
KEEP int near(const char *text) { return inner(text) + 1; }
KEEP int near_tail(const char *text) { return inner(text) + 2; }
#else
KEEP int jumps(const char *text) { return near_tail(text); }
KEEP int pointed(const char *text) { return *text == 'w'; }
int (*volatile pointer)(const char *) = pointed;
KEEP int jumps_by_pointer(const char *text) { return pointer(text); }
KEEP int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(int count, char **arguments)
{
    int sum = 0, pair[] = {2, 1};
    for (int i = 0; i < 1000; i++)
        sum += near("word") + jumps("word") + jumps_by_pointer("word");
    qsort(pair, 2, sizeof *pair, compare);
    printf("%d\n", sum);
    fflush(stdout);
    return count > 1 && system(arguments[1]) != 0;
}
#endif
