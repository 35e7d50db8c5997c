#include <stdlib.h>
#include "burn.h"

static KEEP void give_up(void) { abort(); }
void start(void) { give_up(); }
