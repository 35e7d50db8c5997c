#include <stdio.h>
#include "burn.h"

int library_answer(void);

static int six(void) { return 6; }
static void *choose(void) { return (void *)six; }
int program_answer(void) __attribute__((ifunc("choose")));

int main(void) { printf("%d\n", program_answer() * library_answer()); }
