#include "burn.h"

static KEEP void HIDDEN(void) { BURN(200); }

void ENTRY(void)
{
    BURN(100);
    HIDDEN();
}
