/* The UCRT's math.h. That of mingw-w64 has other constants, and an 80-bit long double. */
#ifndef _INC_MATH
#define _INC_MATH
#include <corecrt.h>

__BEGIN_C_NAMES

typedef float float_t;
typedef double double_t;

struct _exception {
    int type;
    char *name;
    double arg1, arg2, retval;
};
#ifndef _COMPLEX_DEFINED
#define _COMPLEX_DEFINED
struct _complex {
    double x, y;
};
#endif

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define _HUGE_ENUF 1e+300
extern const double _HUGE;

#define FP_INFINITE 1
#define FP_NAN 2
#define FP_NORMAL (-1)
#define FP_SUBNORMAL (-2)
#define FP_ZERO 0
#define FP_ILOGB0 (-0x7fffffff - 1)
#define FP_ILOGBNAN 0x7fffffff
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling (MATH_ERRNO | MATH_ERREXCEPT)

#define _DOMAIN 1
#define _SING 2
#define _OVERFLOW 3
#define _UNDERFLOW 4
#define _TLOSS 5
#define _PLOSS 6
#define DOMAIN _DOMAIN
#define SING _SING
#define OVERFLOW _OVERFLOW
#define UNDERFLOW _UNDERFLOW
#define TLOSS _TLOSS
#define PLOSS _PLOSS

/* Declares each function for the type T, with the ending E of that type's names. */
#define __DECLARE_MATHS(T, E)                                                                      \
    T acos##E(T), asin##E(T), atan##E(T), cos##E(T), sin##E(T), tan##E(T), atan2##E(T, T);         \
    T acosh##E(T), asinh##E(T), atanh##E(T), cosh##E(T), sinh##E(T), tanh##E(T);                   \
    T exp##E(T), exp2##E(T), expm1##E(T), log##E(T), log10##E(T), log1p##E(T), log2##E(T);         \
    T logb##E(T), frexp##E(T, int *), ldexp##E(T, int), modf##E(T, T *);                           \
    T scalbn##E(T, int), scalbln##E(T, long), cbrt##E(T), fabs##E(T), sqrt##E(T);                  \
    T hypot##E(T, T), _hypot##E(T, T), pow##E(T, T), erf##E(T), erfc##E(T);                        \
    T lgamma##E(T), tgamma##E(T), ceil##E(T), floor##E(T), nearbyint##E(T), rint##E(T);            \
    T round##E(T), trunc##E(T), fmod##E(T, T), remainder##E(T, T), remquo##E(T, T, int *);         \
    T copysign##E(T, T), _copysign##E(T, T), _chgsign##E(T), nan##E(const char *);                 \
    T nextafter##E(T, T), nexttoward##E(T, long double);                                           \
    T fdim##E(T, T), fmax##E(T, T), fmin##E(T, T), fma##E(T, T, T);                                \
    int ilogb##E(T);                                                                               \
    long lrint##E(T), lround##E(T);                                                                \
    long long llrint##E(T), llround##E(T);
__DECLARE_MATHS(float, f)
__DECLARE_MATHS(double, )
__DECLARE_MATHS(long double, l)

int abs(int);
long labs(long);
long long llabs(long long);
double atof(const char *), _atof_l(const char *, _locale_t), _cabs(struct _complex);
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
double j0(double), j1(double), jn(int, double), y0(double), y1(double), yn(int, double);
short _fdclass(float), _dclass(double), _ldclass(long double);
short _fdtest(float *), _dtest(double *), _ldtest(long double *);
int _fdsign(float), _dsign(double), _ldsign(long double);
int _fdpcomp(float, float), _dpcomp(double, double), _ldpcomp(long double, long double);
#ifdef _WIN64
float _logbf(float), _nextafterf(float, float);
int _finitef(float), _isnanf(float), _fpclassf(float);
int _set_FMA3_enable(int), _get_FMA3_enable(void);
#else
int _set_SSE2_enable(int);
#endif

__END_C_NAMES

#ifndef __cplusplus
/* In C++ these are functions of its own library. */
#define fpclassify(x) (sizeof(x) == sizeof(float) ? _fdclass((float)(x)) : _dclass((double)(x)))
#define isfinite(x) (fpclassify(x) <= 0)
#define isinf(x) (fpclassify(x) == FP_INFINITE)
#define isnan(x) (fpclassify(x) == FP_NAN)
#define isnormal(x) (fpclassify(x) == FP_NORMAL)
#define signbit(x) _dsign((double)(x))
#define isgreater(x, y) __builtin_isgreater((double)(x), (double)(y))
#define isgreaterequal(x, y) __builtin_isgreaterequal((double)(x), (double)(y))
#define isless(x, y) __builtin_isless((double)(x), (double)(y))
#define islessequal(x, y) __builtin_islessequal((double)(x), (double)(y))
#define islessgreater(x, y) __builtin_islessgreater((double)(x), (double)(y))
#define isunordered(x, y) __builtin_isunordered((double)(x), (double)(y))
#endif
#endif

#if defined _USE_MATH_DEFINES && !defined _MATH_DEFINES_DEFINED
#define _MATH_DEFINES_DEFINED
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
#endif
