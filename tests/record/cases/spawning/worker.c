#include <stdio.h>
#include <stdlib.h>
#include "burn.h"

KEEP void job(void) { BURN(60); }

int main(int argc, char **argv)
{
    job();
    printf("%s %s\n", argv[argc - 1], getenv("WORD") ?: "-");
}
