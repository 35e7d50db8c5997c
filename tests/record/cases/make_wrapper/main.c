#include "burn.h"

KEEP void job(void) { BURN(200); }
int main(void) { job(); }
