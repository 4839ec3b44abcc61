
/* Microsoft's header includes this one. */
#include <share.h>
