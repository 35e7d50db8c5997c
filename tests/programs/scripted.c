/* Usage: scripted SCRIPT
 * Follows a script of letters, and then exits with 7.
 *   a, b, c  that phase: 0.2 s in 1,000 calls of its step, half of them in a new thread, then 0.1 s asleep
 *   t        sends SIGUSR2 to the recorder, its parent, and waits until that says that it has obeyed
 *   m        moncontrol(1)
 *   w        waits until the recorder has said one thing more
 *   p        waits until profile.arcprof exists
 * The recorder's standard error must be in the file "said". */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "burn.h"

__attribute__((weak)) void moncontrol(int resume);

#define PHASE(name) \
    KEEP void step_##name(int last) { if (last) BURN(100); } \
    KEEP void *half_##name(void *unused) { for (int i = 500; i--;) step_##name(!i); return unused; } \
    KEEP void sleep_##name(void) { usleep(100000); } \
    KEEP void phase_##name(void) \
    { \
        pthread_t thread; \
        pthread_create(&thread, NULL, half_##name, NULL); \
        half_##name(NULL); \
        pthread_join(thread, NULL); \
        sleep_##name(); \
    }
PHASE(a)
PHASE(b)
PHASE(c)

KEEP void await_recorder(void)
{
    static int heard;
    for (heard++;; usleep(2000)) {
        FILE *said = fopen("said", "r");
        int lines = 0;
        for (char line[400]; fgets(line, sizeof line, said);)
            lines += sscanf(line, "arcprof: %*s at %*f%c", line) == 1;
        fclose(said);
        if (lines >= heard)
            return;
    }
}

int main(int argc, char **argv)
{
    alarm(100);
    for (const char *letter = argv[argc - 1]; *letter; letter++)
        switch (*letter) {
        case 'a': phase_a(); break;
        case 'b': phase_b(); break;
        case 'c': phase_c(); break;
        case 't': kill(getppid(), SIGUSR2); await_recorder(); break;
        case 'm': moncontrol(1); break;
        case 'w': await_recorder(); break;
        case 'p': while (access("profile.arcprof", F_OK)) usleep(2000); break;
        }
    return 7;
}
