#ifdef _WIN32
#include <io.h>
#define close _close
#else
#include <unistd.h>
#endif

/* The descriptor that was opened for the log, if any. */
static int log_descriptor = -1;

/* Return whether the log was open. */
int close_log(int descriptor) {
    return descriptor >= 0 && descriptor == log_descriptor && close(descriptor) == 0;
}
