/* What Microsoft's math.h and fenv.h define inline. */
#include "start_up.h"

#include <fenv.h>
#include <math.h>

const double _HUGE = HUGE_VAL;

/* These are the bits of the UCRT's own `fenv_t` that mask every exception. */
#ifdef _WIN64
const fenv_t _Fenv1 = {0x3f00003f, 0};
#else
const fenv_t _Fenv1 = {0x3f3f103f, 0};
#endif

REPLACEABLE float fabsf(float x) { return (float)fabs(x); }
REPLACEABLE float frexpf(float x, int *exponent) { return (float)frexp(x, exponent); }
REPLACEABLE float ldexpf(float x, int exponent) { return (float)ldexp(x, exponent); }

#ifndef _WIN64
#define THROUGH_DOUBLE(name) REPLACEABLE float name##f(float x) { return (float)name(x); }
THROUGH_DOUBLE(acos) THROUGH_DOUBLE(asin) THROUGH_DOUBLE(atan) THROUGH_DOUBLE(ceil)
THROUGH_DOUBLE(cos) THROUGH_DOUBLE(cosh) THROUGH_DOUBLE(exp) THROUGH_DOUBLE(floor)
THROUGH_DOUBLE(log) THROUGH_DOUBLE(log10) THROUGH_DOUBLE(sin) THROUGH_DOUBLE(sinh)
THROUGH_DOUBLE(sqrt) THROUGH_DOUBLE(tan) THROUGH_DOUBLE(tanh)

REPLACEABLE float atan2f(float y, float x) { return (float)atan2(y, x); }
REPLACEABLE float fmodf(float x, float y) { return (float)fmod(x, y); }
REPLACEABLE float powf(float x, float y) { return (float)pow(x, y); }

REPLACEABLE float modff(float x, float *whole) {
    double exact_whole;
    float fraction = (float)modf(x, &exact_whole);
    *whole = (float)exact_whole;
    return fraction;
}
#endif

/* Each exception is raised by a division, so that one which is not masked traps. */
REPLACEABLE int feraiseexcept(int exceptions) {
    static const struct {
        int exception;
        double dividend, divisor;
    } divisions[] = {
        {FE_INVALID, 0, 0},
        {FE_DIVBYZERO, 1, 0},
        {FE_OVERFLOW, 1e300, 1e-300},
        {FE_UNDERFLOW, 1e-300, 1e300},
        {FE_INEXACT, 2, 3},
    };
    for (size_t i = 0; i < ARRAYSIZE(divisions); i++) {
        if (exceptions & divisions[i].exception) {
            volatile double quotient = divisions[i].dividend;
            quotient /= divisions[i].divisor;
        }
    }
    return 0;
}

REPLACEABLE int feupdateenv(const fenv_t *environment) {
    int raised = fetestexcept(FE_ALL_EXCEPT);
    return fesetenv(environment) != 0 || feraiseexcept(raised) != 0;
}
