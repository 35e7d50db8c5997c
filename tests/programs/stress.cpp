// Everything that is hard for the runtime, all at once: thread churn, forks from a threaded program,
// a storm of signals, libraries coming and going, and exceptions. It prints how often it made each
// call, which the profile must match, and aborts if its 400 threads have left something behind.
//
// With -DPLUGIN=name this is one of its libraries.
#include "burn.h"

#ifdef PLUGIN
extern "C" {
KEEP void PLUGIN() {}
void enter() { PLUGIN(); }
// With a priority it runs last of all, just before the library's addresses are given up.
__attribute__((destructor(200))) static void leave() { PLUGIN(); }
}
#else
#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <pthread.h>
#include <spawn.h>
#include <stdexcept>
#include <string>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define TIMES_4(code) code code code code
#define TIMES_64(code) TIMES_4(TIMES_4(TIMES_4(code)))

static std::atomic<long> signals, exceptions;
static std::atomic<bool> finished;

extern "C" {
KEEP void in_thread() {}
KEEP void in_child() {}
KEEP void in_handler() {}
KEEP void thrower() { throw std::runtime_error("expected"); }
}

// Enough call sites to make each new thread's table grow, also within a handler.
static void on_signal(int)
{
    TIMES_64(in_handler();)
    signals++;
}

static void churn()
{
    static thread_local char alternate[32 << 10];
    for (int i = 0; i < 200; i++)
        std::thread([i] {
            stack_t stack = {alternate, 0, sizeof alternate};
            if (i % 2)
                sigaltstack(&stack, nullptr);
            TIMES_64(in_thread();)
            raise(SIGUSR1);
            SPIN(50000);
        }).join();
}

static void expect_success(pid_t child)
{
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        abort();
}

static void fork_children()
{
    char name[] = "true", *arguments[] = {name, nullptr};
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            TIMES_64(in_child();)
            _exit(0);
        }
        expect_success(child);
        if (i % 4 == 0 && posix_spawnp(&child, name, nullptr, nullptr, arguments, nullptr) == 0)
            expect_success(child);
    }
}

static void load(const char *path)
{
    for (int i = 0; i < 200; i++) {
        void *library = dlopen(path, RTLD_NOW);
        reinterpret_cast<void (*)()>(dlsym(library, "enter"))();
        dlclose(library);
    }
}

static void throw_and_catch()
{
    for (; !finished; exceptions++)
        try {
            thrower();
        } catch (const std::runtime_error &) {
            usleep(50);
        }
}

static long descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

static int lines_with(const char *path, const char *text)
{
    int count = 0;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
        count += line.find(text) != line.npos;
    return count;
}

int main()
{
    long first_descriptors = descriptors();
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(SIGALRM, &action, nullptr);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    itimerval storm = {{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &storm, nullptr);

    std::thread catcher(throw_and_catch);
    std::vector<std::thread> threads;
    for (auto job : {churn, churn, fork_children})
        threads.emplace_back(job);
    for (auto path : {"./left.so", "./right.so"})
        threads.emplace_back(load, path);
    for (auto &thread : threads) {
        pthread_kill(catcher.native_handle(), SIGUSR1);
        thread.join();
    }
    finished = true;
    catcher.join();
    signal(SIGALRM, SIG_IGN);
    assert(descriptors() == first_descriptors);
    assert(lines_with("/proc/self/timers", "ClockID:") <= 1 && lines_with("/proc/self/maps", "perf_event") <= 1);
    // A thread's memory goes to a later thread, so only that of the most that lived at once remains.
    assert(lines_with("/proc/self/maps", "") < 400);
    std::printf("in_thread %d\nin_child %d\nin_left 400\nin_right 400\n", 400 * 64, 40 * 64);
    std::printf("in_handler %ld\nthrower %ld\n", signals * 64, exceptions.load());
}
#endif
