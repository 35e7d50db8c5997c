int encode(void);

int main(void) { return encode() != 0; }
