#include "burn.h"

KEEP long leaf(long x) { return x + 1; }
KEEP long signs(long x) { return leaf(x) + leaf(x); }
static KEEP long hidden(long x) { return signs(x) + 1; }
long (*volatile pointer)(long) = hidden;
KEEP long outer(long x) { return pointer(x) + hidden(x); }
