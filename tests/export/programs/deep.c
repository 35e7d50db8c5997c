/* Two functions that call each other 3,000 frames deep. */
#include "burn.h"

void pong(int left);

void bottom(void) { BURN(100); }

void ping(int left) {
    if (left > 0) pong(left - 1);
    else bottom();
}

void pong(int left) { ping(left - 1); }

int main(void) {
    ping(3000);
    return 0;
}
