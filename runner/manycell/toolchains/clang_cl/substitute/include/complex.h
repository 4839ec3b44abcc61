/* The UCRT's complex.h. Its numbers are structures, and not the `_Complex` of C99. */
#pragma once
#include <corecrt.h>

__BEGIN_C_NAMES

#ifndef _C_COMPLEX_T
#define _C_COMPLEX_T
typedef struct _C_float_complex { float _Val[2]; } _C_float_complex;
typedef struct _C_double_complex { double _Val[2]; } _C_double_complex;
typedef struct _C_ldouble_complex { long double _Val[2]; } _C_ldouble_complex;
#endif
typedef _C_float_complex _Fcomplex;
typedef _C_double_complex _Dcomplex;
typedef _C_ldouble_complex _Lcomplex;

#define _FCOMPLEX_(real, imaginary) _FCbuild(real, imaginary)
#define _DCOMPLEX_(real, imaginary) _Cbuild(real, imaginary)
#define _LCOMPLEX_(real, imaginary) _LCbuild(real, imaginary)
#define _Complex_I _FCbuild(0.0f, 1.0f)
#ifndef __cplusplus
#define I _Complex_I
#endif

/* Declares each function for the complex type C, whose parts have the type T. */
#define __DECLARE_COMPLEX(C, T, E, PREFIX)                                                         \
    T cabs##E(C), carg##E(C), cimag##E(C), creal##E(C), norm##E(C);                                \
    C cacos##E(C), casin##E(C), catan##E(C), ccos##E(C), csin##E(C), ctan##E(C);                   \
    C cacosh##E(C), casinh##E(C), catanh##E(C), ccosh##E(C), csinh##E(C), ctanh##E(C);             \
    C cexp##E(C), clog##E(C), clog10##E(C), conj##E(C), cpow##E(C, C), cproj##E(C), csqrt##E(C);   \
    C PREFIX##build(T, T), PREFIX##mulcc(C, C), PREFIX##mulcr(C, T);
__DECLARE_COMPLEX(_Fcomplex, float, f, _FC)
__DECLARE_COMPLEX(_Dcomplex, double, , _C)
__DECLARE_COMPLEX(_Lcomplex, long double, l, _LC)

__END_C_NAMES
