#include <pthread.h>
#include <thread>
#include "burn.h"

KEEP void produce(int ms) { BURN(ms); }
KEEP void consume(int ms) { BURN(ms); }

int main()
{
    std::thread(produce, 200).join();
    std::thread(consume, 600).detach();
    pthread_exit(nullptr);
}
