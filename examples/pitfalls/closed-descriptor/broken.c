#ifdef _WIN32
#include <io.h>
#define close _close
#else
#include <unistd.h>
#endif

/* Return whether the log was open. */
int close_log(int descriptor) {
    return close(descriptor) == 0;
}
