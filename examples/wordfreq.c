/* Counts the words of a text and prints the commonest. The text is made up on the spot, from a fixed
 * seed, so that the program needs no input. It has a performance bug, which docs/tutorial.md finds.
 *
 *     cc -O2 -g -pg -o wordfreq examples/wordfreq.c
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 70000, WORDS_PER_LINE = 12, VOCABULARY = 30000, MAX_WORD = 24, BUCKETS = 16384, SHOWN = 5 };

/* A larger program would have these functions in separate files, where they could not be inlined. */
#define SEPARATE __attribute__((noinline))

struct word {
    struct word *next;
    long count;
    char text[MAX_WORD];
};

static struct word *table[BUCKETS];
static size_t distinct;

/* Writes a line of invented words, some of them far commoner than others, and returns its end. */
SEPARATE static char *write_line(char *out, unsigned long long *seed) {
    static const char *const syllables[] = {"ba", "de", "ki", "lo", "mu", "na", "pe", "ri", "so", "tu"};
    for (int i = 0; i < WORDS_PER_LINE; i++) {
        *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
        double chance = (double)(*seed >> 11) / (1ULL << 53);
        for (int n = 1 + (int)(VOCABULARY * chance * chance * chance); n > 0; n /= 10) {
            memcpy(out, syllables[n % 10], 2);
            out += 2;
        }
        *out++ = i + 1 < WORDS_PER_LINE ? ' ' : '\n';
    }
    return out;
}

SEPARATE static char *make_text(void) {
    char *text = malloc((size_t)LINES * WORDS_PER_LINE * MAX_WORD + 1), *end = text;
    if (!text)
        abort();
    unsigned long long seed = 1;
    for (int line = 0; line < LINES; line++)
        end = write_line(end, &seed);
    *end = '\0';
    return text;
}

SEPARATE static unsigned hash(const char *text) {
    unsigned sum = 0;
    while (*text)
        sum += (unsigned char)*text++;
    return sum % BUCKETS;
}

SEPARATE static struct word *find(struct word *chain, const char *text) {
    for (struct word *word = chain; word; word = word->next)
        if (strcmp(word->text, text) == 0)
            return word;
    return NULL;
}

SEPARATE static struct word *add(struct word **chain, const char *text) {
    struct word *word = calloc(1, sizeof *word);
    if (!word)
        abort();
    snprintf(word->text, sizeof word->text, "%s", text);
    word->next = *chain;
    distinct++;
    return *chain = word;
}

SEPARATE static void count_words(char *text) {
    for (char *token = strtok(text, " \n"); token; token = strtok(NULL, " \n")) {
        struct word **chain = &table[hash(token)];
        struct word *word = find(*chain, token);
        if (!word)
            word = add(chain, token);
        word->count++;
    }
}

SEPARATE static int commoner_first(const void *left, const void *right) {
    const struct word *a = *(struct word *const *)left, *b = *(struct word *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->text, b->text);
}

SEPARATE static void print_commonest(void) {
    struct word **words = malloc(distinct * sizeof *words);
    if (!words)
        abort();
    size_t n = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        for (struct word *word = table[bucket]; word; word = word->next)
            words[n++] = word;
    qsort(words, n, sizeof *words, commoner_first);
    printf("%zu different words; the commonest:", n);
    for (size_t i = 0; i < n && i < SHOWN; i++)
        printf(" %s", words[i]->text);
    putchar('\n');
    free(words);
}

int main(void) {
    char *text = make_text();
    count_words(text);
    print_commonest();
    free(text);
    return 0;
}
