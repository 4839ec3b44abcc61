/* The UCRT's sys/types.h, which has few of the types of POSIX. */
#pragma once
#include <corecrt.h>

typedef unsigned short _ino_t, ino_t;
typedef unsigned int _dev_t, dev_t;
#include <_mingw_off_t.h>
