#include "kern.h"

#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)

int kern_pointer_bits(void) { return 8 * sizeof(void *); }

const char *kern_byte_order(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one ? "little" : "big";
}

const char *kern_compiler(void) {
#if defined(__clang__) && defined(_MSC_VER)
    return "clang-cl-" TEXT(__clang_major__);
#elif defined(__clang__)
    return "clang-" TEXT(__clang_major__);
#elif defined(_MSC_VER)
    return "msvc";
#elif defined(__MINGW32__)
    return "mingw-" TEXT(__GNUC__);
#else
    return "gcc-" TEXT(__GNUC__);
#endif
}
