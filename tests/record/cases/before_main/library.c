#include "burn.h"

static int seven(void) { return 7; }
static void *choose(void) { return (void *)seven; }
static int answer(void) __attribute__((ifunc("choose")));
int library_answer(void) { return answer(); }

KEEP __attribute__((constructor)) void set_up(void) { BURN(300); }
KEEP __attribute__((destructor)) void tear_down(void) { BURN(300); }
