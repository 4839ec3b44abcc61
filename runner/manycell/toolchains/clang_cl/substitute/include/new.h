/* The UCRT's new.h, whose functions have C's names. */
#pragma once
#include <corecrt.h>

#ifdef __cplusplus
#include <new>
#endif

__BEGIN_C_NAMES

typedef int (*_PNH)(size_t);
_PNH _query_new_handler(void), _set_new_handler(_PNH);
int _query_new_mode(void), _set_new_mode(int);

__END_C_NAMES
