#include "burn.h"

typedef void kernel(long);
kernel undescribed, misdescribed, by_other_register, only_by_search;
static kernel *volatile chosen;

#define CALLER(name, function) \
    KEEP void name(int ms) \
    { \
        chosen = function; \
        FOR_CPU_MS(ms) chosen(2000000); \
    }

CALLER(first, undescribed)
CALLER(second, misdescribed)
CALLER(third, by_other_register)

/* Leaves a whole chain of return addresses below its caller's frame. */
KEEP void earlier(void)
{
    volatile char room[100];
    room[0] = 1;
    only_by_search(room[0]);
}

KEEP void fourth(int ms)
{
    FOR_CPU_MS(ms) {
        earlier();
        only_by_search(2000000);
    }
}

int main(void)
{
    first(100);
    second(200);
    third(300);
    fourth(400);
}
