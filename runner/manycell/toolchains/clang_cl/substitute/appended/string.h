
/* What mingw-w64's string.h lacks. */
__BEGIN_C_NAMES
char *_strlwr_l(char *, _locale_t);
__END_C_NAMES

/* Microsoft's header includes this one. */
#include <errno.h>
