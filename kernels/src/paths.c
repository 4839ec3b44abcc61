#include <string.h>

#include "paths.h"

static const struct path *const fastest_first[] = {
#if defined(KERN_X86)
    &avx2_path,
    &sse2_path,
#elif defined(KERN_NEON)
    &neon_path,
#endif
    &scalar_path,
};

static const struct path *chosen;

int kern_use_path(const char *name) {
    for (size_t i = 0; i < sizeof fastest_first / sizeof *fastest_first; i++) {
        const struct path *path = fastest_first[i];
        if ((!name || !strcmp(name, path->name)) && path->usable()) {
            chosen = path;
            return 1;
        }
    }
    return 0;
}

const struct path *current_path(void) {
    if (!chosen)
        kern_use_path(NULL);
    return chosen;
}

const char *kern_path(void) { return current_path()->name; }
