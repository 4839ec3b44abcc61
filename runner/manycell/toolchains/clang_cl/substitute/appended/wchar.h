
/* Microsoft's wchar.h declares the intrinsics, and through Python.h extensions rely on that. */
#include <psdk_inc/intrin-impl.h>

/* Microsoft's header includes this one. */
#include <share.h>
