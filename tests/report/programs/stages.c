/* Of 600 ms: parse has 450, of which 300 are in lex; render has 150, all in the inlined fill. */
#include "burn.h"

KEEP void lex(void) {
    BURN(100); /* lex's work */
}

KEEP void parse(void) {
    for (int i = 0; i < 3; i++)
        lex(); /* the call of lex */
	BURN(150); /* indented with a tab, café */
}

static inline __attribute__((always_inline)) void fill(void) {
    BURN(150); /* fill's work */
}

KEEP void render(void) {
    fill(); /* the call of fill */
}

KEEP void tick(void) {}

int main(void) {
    parse();
    render();
    for (int i = 0; i < 1234; i++)
        tick();
    return 3;
}
