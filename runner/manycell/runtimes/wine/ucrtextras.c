/* Functions of the UCRT that Wine 8 lacks, or that behave otherwise there. NumPy needs the complex
 * ones. Each is exported with the prefix `extra_`, since the compilers have their own of its name. */
#include <math.h>
#include <signal.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)

/* Ends the process at once, as Microsoft's functions do. */
static void fail_fast(int reason) { __asm__ volatile("int $0x29" : : "c"(reason)); }

enum { INVALID_ARGUMENT = 5, FATAL_APP_EXIT = 7 };

EXPORT void extra__invoke_watson(void) { fail_fast(INVALID_ARGUMENT); }

typedef void (*Handler)(int);

/* Wine's exits with the code 3, which does not show that the program has crashed. */
EXPORT void extra_abort(void) {
    /* If MinGW has built this file, the plain name would be msvcrt.dll's function. */
    Handler (*set_handler)(int, Handler) = (void *)GetProcAddress(GetModuleHandleA("ucrtbase"), "signal");
    Handler handler = set_handler(SIGABRT, SIG_DFL);
    if (handler != SIG_DFL && handler != SIG_IGN)
        handler(SIGABRT);
    fail_fast(FATAL_APP_EXIT);
}

typedef struct { double re, im; } Complex;
typedef struct { float re, im; } ComplexFloat;

static Complex make(double re, double im) { return (Complex){re, im}; }
static Complex widen(ComplexFloat z) { return make(z.re, z.im); }
static ComplexFloat narrow(Complex z) { return (ComplexFloat){(float)z.re, (float)z.im}; }
static Complex times_i(Complex z) { return make(-z.im, z.re); }
static Complex over_i(Complex z) { return make(z.im, -z.re); }

static Complex multiply(Complex a, Complex b) {
    return make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* On the real axis, a size that is infinite must not make the imaginary part NaN. */
static Complex from_polar(double for_cosine, double for_sine, double angle) {
    return angle == 0 ? make(for_cosine, angle) : make(for_cosine * cos(angle), for_sine * sin(angle));
}

static Complex hyperbolic_tangent(Complex z) {
    /* Beyond this the real part is 1 to the last digit, and cosh would overflow. */
    if (fabs(z.re) > 20)
        return make(z.re < 0 ? -1 : 1, 2 * sin(2 * z.im) * exp(-2 * fabs(z.re)));
    double divisor = sinh(z.re) * sinh(z.re) + cos(z.im) * cos(z.im);
    return make(sinh(z.re) * cosh(z.re) / divisor, sin(z.im) * cos(z.im) / divisor);
}

static Complex exponential(Complex z) {
    /* Where the size is zero or infinite, an angle that is no number leaves it so. */
    if (isinf(z.re) && !isfinite(z.im))
        return z.re < 0 ? make(0, 0) : make(z.re, NAN);
    return from_polar(exp(z.re), exp(z.re), z.im);
}

static Complex square_root(Complex z) {
    if (isinf(z.im))
        return make(INFINITY, z.im);
    /* Halving would round a subnormal number. */
    double size = hypot(z.re, z.im);
    if (size > 0 && size < 0x1p-1000) {
        Complex root = square_root(make(z.re * 0x1p200, z.im * 0x1p200));
        return make(root.re * 0x1p-100, root.im * 0x1p-100);
    }
    double larger = sqrt(fabs(z.re) / 2 + hypot(z.re / 2, z.im / 2));
    double smaller = larger == 0 ? 0 : fabs(z.im) / (2 * larger);
    return z.re >= 0 ? make(larger, copysign(smaller, z.im)) : make(smaller, copysign(larger, z.im));
}

/* These define a function for double, for long double, which is the same to MSVC, and for float. */
#define REAL_FUNCTION(name, result)                                                                \
    EXPORT double extra_##name(Complex z) { return result; }                                       \
    EXPORT double extra_##name##l(Complex z) { return extra_##name(z); }                           \
    EXPORT float extra_##name##f(ComplexFloat z) { return (float)extra_##name(widen(z)); }
#define COMPLEX_FUNCTION(name, result)                                                             \
    EXPORT Complex extra_##name(Complex z) { return result; }                                      \
    EXPORT Complex extra_##name##l(Complex z) { return extra_##name(z); }                          \
    EXPORT ComplexFloat extra_##name##f(ComplexFloat z) { return narrow(extra_##name(widen(z))); }

REAL_FUNCTION(creal, z.re)
REAL_FUNCTION(cimag, z.im)
REAL_FUNCTION(cabs, hypot(z.re, z.im))
REAL_FUNCTION(carg, atan2(z.im, z.re))
REAL_FUNCTION(norm, z.re * z.re + z.im * z.im)
COMPLEX_FUNCTION(conj, make(z.re, -z.im))
COMPLEX_FUNCTION(csqrt, square_root(z))
COMPLEX_FUNCTION(cexp, exponential(z))
COMPLEX_FUNCTION(clog, make(log(extra_cabs(z)), extra_carg(z)))
COMPLEX_FUNCTION(csinh, from_polar(sinh(z.re), cosh(z.re), z.im))
COMPLEX_FUNCTION(ccosh, from_polar(cosh(z.re), sinh(z.re), z.im))
COMPLEX_FUNCTION(ctanh, hyperbolic_tangent(z))
COMPLEX_FUNCTION(csin, over_i(extra_csinh(times_i(z))))
COMPLEX_FUNCTION(ccos, extra_ccosh(times_i(z)))
COMPLEX_FUNCTION(ctan, over_i(extra_ctanh(times_i(z))))

EXPORT Complex extra_cpow(Complex base, Complex power) {
    if (base.re == 0 && base.im == 0 && power.im == 0)
        return make(pow(0, power.re), 0);
    return extra_cexp(multiply(power, extra_clog(base)));
}
EXPORT Complex extra_cpowl(Complex base, Complex power) { return extra_cpow(base, power); }
EXPORT ComplexFloat extra_cpowf(ComplexFloat base, ComplexFloat power) {
    return narrow(extra_cpow(widen(base), widen(power)));
}

EXPORT Complex extra__LCbuild(double re, double im) { return make(re, im); }
EXPORT Complex extra__Cmulcc(Complex a, Complex b) { return multiply(a, b); }
EXPORT Complex extra__Cmulcr(Complex z, double x) { return make(z.re * x, z.im * x); }
EXPORT ComplexFloat extra__FCbuild(float re, float im) { return (ComplexFloat){re, im}; }
EXPORT ComplexFloat extra__FCmulcc(ComplexFloat a, ComplexFloat b) {
    return narrow(multiply(widen(a), widen(b)));
}
EXPORT ComplexFloat extra__FCmulcr(ComplexFloat z, float x) { return (ComplexFloat){z.re * x, z.im * x}; }
