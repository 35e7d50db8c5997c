void realigned(int length);

/* With no frame pointer, it is found only from the right stack pointer. */
void plain_caller(void) { realigned(100); }
