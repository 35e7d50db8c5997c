#include <unistd.h>
#include "burn.h"

KEEP void wait_with_array(int length)
{
    volatile char array[length];
    array[0] = 0;
    usleep(length > 1000 ? 300000 : array[0]);
}

KEEP void earlier(void)
{
    volatile char padding[2000];
    padding[0] = 16;
    wait_with_array(padding[0]);
}

int main(void)
{
    earlier();
    wait_with_array(20000);
}
