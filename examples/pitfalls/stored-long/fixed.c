int store(int count, unsigned char *out) {
    for (int i = 0; i < 4; i++)
        out[i] = (unsigned)count >> 8 * i;
    return 4;
}
