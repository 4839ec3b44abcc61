/* Prints three lines about the x86 processor that runs it: the vendor, the model's name, and the
 * signature followed by six registers of feature bits. cpuinfo.py reads them. */
#include <cpuid.h>
#include <stdio.h>

enum { EAX, EBX, ECX, EDX };

#define EXTENDED_LEAVES 0x80000000
#define EXTENDED_FEATURES_LEAF 0x80000001
#define FIRST_NAME_LEAF 0x80000002

/* Return one register of the answer to CPUID, or 0 if the processor does not have that leaf. */
static unsigned read_cpuid(unsigned leaf, int which) {
    unsigned answer[4] = {0};
    if ((unsigned)__get_cpuid_max(leaf & EXTENDED_LEAVES, NULL) >= leaf)
        __cpuid_count(leaf, 0, answer[EAX], answer[EBX], answer[ECX], answer[EDX]);
    return answer[which];
}

int main(void) {
    /* Each register holds four letters, and the last element ends the string. */
    unsigned vendor[4] = {read_cpuid(0, EBX), read_cpuid(0, EDX), read_cpuid(0, ECX), 0};
    unsigned name[13] = {0};
    int i;
    for (i = 0; i < 12; i++)
        name[i] = read_cpuid(FIRST_NAME_LEAF + i / 4, i % 4);

    printf("%s\n%s\n", (char *)vendor, (char *)name);
    printf("%x %x %x %x %x %x %x\n", read_cpuid(1, EAX), read_cpuid(1, EDX), read_cpuid(1, ECX),
           read_cpuid(7, EBX), read_cpuid(7, ECX), read_cpuid(EXTENDED_FEATURES_LEAF, EDX),
           read_cpuid(EXTENDED_FEATURES_LEAF, ECX));
    return 0;
}
