
/* Microsoft's header defines this for any source, and not only for resources. */
#ifndef small
#define small char
#endif
