/* The UCRT's fenv.h. That of mingw-w64 has the constants and the layout of the x87. */
#pragma once
#include <float.h>

#define FE_TONEAREST _RC_NEAR
#define FE_UPWARD _RC_UP
#define FE_DOWNWARD _RC_DOWN
#define FE_TOWARDZERO _RC_CHOP
#define FE_ROUND_MASK _MCW_RC

#define FE_INEXACT _SW_INEXACT
#define FE_UNDERFLOW _SW_UNDERFLOW
#define FE_OVERFLOW _SW_OVERFLOW
#define FE_DIVBYZERO _SW_ZERODIVIDE
#define FE_INVALID _SW_INVALID
#define FE_ALL_EXCEPT (FE_DIVBYZERO | FE_INEXACT | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW)

__BEGIN_C_NAMES

typedef unsigned long fexcept_t;
typedef struct fenv_t {
    unsigned long _Fe_ctl, _Fe_stat;
} fenv_t;

extern const fenv_t _Fenv1;
#define FE_DFL_ENV (&_Fenv1)

int fegetround(void), fesetround(int);
int feclearexcept(int), feraiseexcept(int), fetestexcept(int);
int fegetexceptflag(fexcept_t *, int), fesetexceptflag(const fexcept_t *, int);
int fegetenv(fenv_t *), fesetenv(const fenv_t *);
int feholdexcept(fenv_t *), feupdateenv(const fenv_t *);

__END_C_NAMES
