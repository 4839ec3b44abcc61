int half(void);

int answer(void) { return 2 * half(); }
