/* An `off_t` always has 32 bits with MSVC. */
#pragma once
#include <corecrt.h>

#ifndef _OFF_T_DEFINED
#define _OFF_T_DEFINED
typedef long _off_t, off_t;
#endif

/* Some hidden declarations of mingw-w64 need these. */
typedef long long __hidden_off64_t, __hiddenoff64_t;
typedef intptr_t __hidden_pid_t, __hiddenpid_t;
