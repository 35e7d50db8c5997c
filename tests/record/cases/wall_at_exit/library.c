#include <unistd.h>

__attribute__((destructor)) void linger(void) { usleep(300000); }
