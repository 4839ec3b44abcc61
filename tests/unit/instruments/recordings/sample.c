typedef unsigned long size_t;
int printf(const char *, ...);
void *memcpy(void *, const void *, size_t);

struct point { int x, y; };
size_t calls;

long add(long total, int more) {
    calls++;
    return total + more;
}

int is_inside(const struct point *point) {
    if (point->x < 0)
        return 0;
    return point->x < 10 && point->y < 10;
}

unsigned read_word(const char *bytes) {
    unsigned word;
    memcpy(&word, bytes, sizeof word);
    printf("%s has %u\n", bytes, word);
    return word;
}

int is_zero(double a, double b, double c) {
    double product = a * b;
    return product - c == 0;
}

int main(void) {
    __asm__("");
    return 3;
}
