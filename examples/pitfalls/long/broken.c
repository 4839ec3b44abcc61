/* With 32 bits, the mask becomes -1. */
int is_below_mask(int value) {
    long mask = 0xFFFFFFFF;
    return value < mask;
}
