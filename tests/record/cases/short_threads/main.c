#include <pthread.h>
#include "burn.h"

KEEP void parse(void) { FOR_CPU_MS(0.2) SPIN(10000); }
KEEP void steady(void) { BURN(1200); }

KEEP void *request(void *unused)
{
    parse();
    return unused;
}

int main(void)
{
    for (int batch = 0; batch < 600; batch++) {
        pthread_t threads[10];
        for (int i = 0; i < 10; i++)
            if (pthread_create(&threads[i], NULL, request, NULL))
                return 1;
        for (int i = 0; i < 10; i++)
            pthread_join(threads[i], NULL);
    }
    steady();
}
