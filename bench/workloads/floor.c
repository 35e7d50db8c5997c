/* Preloaded into a -pg program, this gives the least that any hook could cost. */
void mcount(void) {}
void __monstartup(void) {}
void _mcleanup(void) {}
