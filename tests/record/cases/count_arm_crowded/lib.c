/* The library's own addresses reach further than a jump does, on both sides of its code. */
char after[300 << 20];

long enclosed(long x) { return x + 1; }
