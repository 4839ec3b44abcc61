
/* Microsoft's header defines this for any source, and not only for resources. */
#ifndef small
#define small char
#endif

#undef MIDL_INTERFACE
#define MIDL_INTERFACE(id) struct DECLSPEC_UUID(id)
