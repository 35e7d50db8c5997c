/* Sleeps for most of its run. */
#include <unistd.h>

#include "burn.h"

int main(void) {
    BURN(20);
    usleep(900000);
    return 0;
}
