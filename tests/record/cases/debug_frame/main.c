#include <stdlib.h>
#include "burn.h"

/* These are called through pointers and never return, so only a table can tell their callers. */
KEEP void inner(void)
{
    BURN(300);
    exit(0);
}

static void (*volatile next)(void);

KEEP void outer(void)
{
    BURN(100);
    next = inner;
    next();
    abort();
}

int main(void)
{
    next = outer;
    next();
    abort();
}
