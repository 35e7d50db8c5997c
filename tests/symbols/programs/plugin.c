#include "burn.h"

static KEEP void inner(void) { BURN(150); }

void work(void) { inner(); }
