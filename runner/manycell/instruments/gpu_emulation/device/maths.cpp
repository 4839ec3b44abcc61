// The floating-point functions of CUDA's maths library, under the names that clang calls.
//
// They come from the C library, so they are at least as exact as a GPU's, the fast ones too.
#include "numbers.h"

using namespace manycell;

#define FUNCTION extern "C" __attribute__((always_inline))

// Those that the C library has under the same name

#define FROM_C(Result, name, parameters, arguments)                                         \
    extern "C" __attribute__((const)) Result name parameters;                                      \
    FUNCTION Result __nv_##name parameters { return name arguments; }
#define UNARY(name)                                                                                \
    FROM_C(double, name, (double x), (x))                                              \
    FROM_C(float, name##f, (float x), (x))
#define BINARY(name)                                                                               \
    FROM_C(double, name, (double x, double y), (x, y))                                 \
    FROM_C(float, name##f, (float x, float y), (x, y))
#define WITH_EXPONENT(name)                                                                        \
    FROM_C(double, name, (double x, int n), (x, n))                                    \
    FROM_C(float, name##f, (float x, int n), (x, n))
#define WITH_ORDER(name)                                                                           \
    FROM_C(double, name, (int n, double x), (n, x))                                    \
    FROM_C(float, name##f, (int n, float x), (n, x))

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil)
UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(expm1)
UNARY(fabs) UNARY(floor) UNARY(j0) UNARY(j1) UNARY(lgamma) UNARY(log) UNARY(log10) UNARY(log1p)
UNARY(log2) UNARY(logb) UNARY(nearbyint) UNARY(rint) UNARY(round) UNARY(sin) UNARY(sinh) UNARY(sqrt)
UNARY(tan) UNARY(tanh) UNARY(tgamma) UNARY(trunc) UNARY(y0) UNARY(y1)
BINARY(atan2) BINARY(copysign) BINARY(fdim) BINARY(fmod) BINARY(hypot) BINARY(nextafter) BINARY(pow)
BINARY(remainder)
WITH_EXPONENT(ldexp) WITH_EXPONENT(scalbn) WITH_ORDER(jn) WITH_ORDER(yn)
FROM_C(double, fma, (double x, double y, double z), (x, y, z))
FROM_C(float, fmaf, (float x, float y, float z), (x, y, z))

#define FAST(name) FUNCTION float __nv_fast_##name(float x) { return name(x); }
FAST(cosf) FAST(exp10f) FAST(expf) FAST(log10f) FAST(log2f) FAST(logf) FAST(sinf) FAST(tanf)
FUNCTION float __nv_fast_powf(float x, float y) { return exp2f(y * log2f(x)); }
FUNCTION float __nv_fast_fdividef(float x, float y) { return x / y; }

// Those that it lacks

namespace {

constexpr double PI = 3.14159265358979323846;
constexpr double SQRT_OF_2 = 1.41421356237309504880;
constexpr double SQRT_OF_PI = 1.77245385090551602730;
constexpr double NOT_A_NUMBER = __builtin_nan("");
constexpr double INFINITE = __builtin_inf();

double compute_sinpi(double x) {
    const double turn = remainder(x, 2);
    if (turn == rint(turn))
        return copysign(0, x);
    return sin(PI * (fabs(turn) > 0.5 ? copysign(1, turn) - turn : turn));
}

double compute_cospi(double x) {
    const double turn = fabs(remainder(x, 2));
    return turn < 0.25 ? cos(PI * turn) : sin(PI * (0.5 - turn));
}

double compute_erfcx(double x) {
    if (!(x > 25))
        return double(__builtin_expl((long double)x * x) * __builtin_erfcl(x));
    // The asymptotic series, where erfc would underflow.
    double sum = 1;
    double term = 1;
    for (int odd = 1; odd < 20; odd += 2) {
        term *= -odd / (2 * x * x);
        sum += term;
    }
    return sum / (x * SQRT_OF_PI);
}

// Solve erfc(x) = y for y up to 1/2. Newton's method on the logarithm converges from any start.
double invert_tail(double y) {
    double x = sqrt(-log(y));
    for (int step = 0; step < 8; step++) {
        const double scaled = compute_erfcx(x);
        x += (log(scaled) - x * x - log(y)) * scaled * SQRT_OF_PI / 2;
    }
    return x;
}

double invert_centre(double y) {
    double x = y * SQRT_OF_PI / 2;
    for (int step = 0; step < 5; step++)
        x -= (erf(x) - y) * exp(x * x) * SQRT_OF_PI / 2;
    return x;
}

double compute_erfcinv(double y) {
    if (!(y > 0 && y < 2))
        return y == 0 ? INFINITE : y == 2 ? -INFINITE : NOT_A_NUMBER;
    if (y < 0.5)
        return invert_tail(y);
    return y > 1.5 ? -invert_tail(2 - y) : invert_centre(1 - y);
}

double compute_erfinv(double y) {
    return fabs(y) <= 0.5 ? invert_centre(y) : copysign(compute_erfcinv(1 - fabs(y)), y);
}

// The modified Bessel function of order 0 or 1. No term of its series cancels another.
double compute_bessel_i(int order, double x) {
    constexpr double OVERFLOWING = 720;
    if (fabs(x) > OVERFLOWING)
        return order ? copysign(INFINITE, x) : INFINITE;
    long double term = order ? x / 2 : 1;
    long double sum = term;
    for (int k = 1; __builtin_fabsl(term) > __builtin_fabsl(sum) * 1e-20; k++) {
        term *= (long double)x * x / (4 * k * (k + order));
        sum += term;
    }
    return double(sum);
}

template <class T> INLINE double compute_norm(int count, const T *values) {
    double norm = 0;
    for (int index = 0; index < count; index++)
        norm = hypot(norm, values[index]);
    return norm;
}

} // namespace

// `T` is double, and then float. `f` is what the names for float end in.
#define OWN_FUNCTIONS(T, f)                                                                        \
    FUNCTION T __nv_rsqrt##f(T x) { return T(1 / sqrt(x)); }                                       \
    FUNCTION T __nv_rcbrt##f(T x) { return T(1 / cbrt(x)); }                                       \
    FUNCTION T __nv_rhypot##f(T x, T y) { return T(1 / hypot(x, y)); }                             \
    FUNCTION T __nv_sinpi##f(T x) { return T(compute_sinpi(x)); }                                  \
    FUNCTION T __nv_cospi##f(T x) { return T(compute_cospi(x)); }                                  \
    FUNCTION T __nv_erfcx##f(T x) { return T(compute_erfcx(x)); }                                  \
    FUNCTION T __nv_erfinv##f(T x) { return T(compute_erfinv(x)); }                                \
    FUNCTION T __nv_erfcinv##f(T x) { return T(compute_erfcinv(x)); }                              \
    FUNCTION T __nv_normcdf##f(T x) { return T(__builtin_erfcl(-x / __builtin_sqrtl(2)) / 2); }    \
    FUNCTION T __nv_normcdfinv##f(T x) { return T(0 - SQRT_OF_2 * compute_erfcinv(2.0 * x)); }     \
    FUNCTION T __nv_cyl_bessel_i0##f(T x) { return T(compute_bessel_i(0, x)); }                    \
    FUNCTION T __nv_cyl_bessel_i1##f(T x) { return T(compute_bessel_i(1, x)); }                    \
    FUNCTION T __nv_norm##f(int count, const T *x) { return T(compute_norm(count, x)); }           \
    FUNCTION T __nv_rnorm##f(int count, const T *x) { return T(1 / compute_norm(count, x)); }      \
    FUNCTION T __nv_norm3d##f(T x, T y, T z) { return T(hypot(hypot(x, y), z)); }                  \
    FUNCTION T __nv_rnorm3d##f(T x, T y, T z) { return T(1 / hypot(hypot(x, y), z)); }             \
    FUNCTION T __nv_norm4d##f(T x, T y, T z, T w) { return T(hypot(hypot(x, y), hypot(z, w))); }   \
    FUNCTION T __nv_rnorm4d##f(T x, T y, T z, T w) {                                               \
        return T(1 / hypot(hypot(x, y), hypot(z, w)));                                             \
    }                                                                                              \
    FUNCTION T __nv_powi##f(T x, int n) { return T(pow(x, n)); }                           \
    FUNCTION T __nv_fmin##f(T x, T y) { return choose_smaller(x, y); }                             \
    FUNCTION T __nv_fmax##f(T x, T y) { return choose_larger(x, y); }                              \
    FUNCTION s32 __nv_ilogb##f(T x) { return __builtin_ilogb##f(x); }                              \
    FUNCTION s64 __nv_llrint##f(T x) { return convert_to_integer<s64>(x, Rounding::rn, true); }    \
    FUNCTION s64 __nv_llround##f(T x) {                                                            \
        return convert_to_integer<s64>(round(x), Rounding::rz, true);                              \
    }                                                                                              \
    FUNCTION void __nv_sincos##f(T x, T *sine, T *cosine) {                                        \
        *sine = sin##f(x);                                                                         \
        *cosine = cos##f(x);                                                                       \
    }                                                                                              \
    FUNCTION void __nv_sincospi##f(T x, T *sine, T *cosine) {                                      \
        *sine = T(compute_sinpi(x));                                                               \
        *cosine = T(compute_cospi(x));                                                             \
    }                                                                                              \
    /* The C library cannot write through a device pointer. */                                     \
    FUNCTION T __nv_frexp##f(T x, int *exponent) {                                                 \
        int own;                                                                                   \
        const T fraction = __builtin_frexp##f(x, &own);                                            \
        *exponent = own;                                                                           \
        return fraction;                                                                           \
    }                                                                                              \
    FUNCTION T __nv_modf##f(T x, T *whole) {                                                       \
        *whole = trunc##f(x);                                                                      \
        return copysign##f(__builtin_isinf(x) ? 0 : x - trunc##f(x), x);                           \
    }                                                                                              \
    FUNCTION T __nv_remquo##f(T x, T y, int *quotient) {                                           \
        int own;                                                                                   \
        const T rest = __builtin_remquo##f(x, y, &own);                                            \
        *quotient = own;                                                                           \
        return rest;                                                                               \
    }
OWN_FUNCTIONS(double, ) OWN_FUNCTIONS(float, f)

FUNCTION void __nv_fast_sincosf(float x, float *sine, float *cosine) {
    __nv_sincosf(x, sine, cosine);
}
FUNCTION float __nv_saturatef(float x) { return saturate(x); }
FUNCTION float __nv_frsqrt_rn(float x) { return __nv_rsqrtf(x); }
FUNCTION s32 __nv_finitef(float x) { return __builtin_isfinite(x); }
FUNCTION s32 __nv_isfinited(double x) { return __builtin_isfinite(x); }
FUNCTION s32 __nv_isinff(float x) { return __builtin_isinf(x); }
FUNCTION s32 __nv_isinfd(double x) { return __builtin_isinf(x); }
FUNCTION s32 __nv_isnanf(float x) { return x != x; }
FUNCTION s32 __nv_isnand(double x) { return x != x; }
FUNCTION s32 __nv_signbitf(float x) { return cast_bits<s32>(x) < 0; }
FUNCTION s32 __nv_signbitd(double x) { return cast_bits<s64>(x) < 0; }

// Those with a rounding mode in their name

#define ROUNDED_1(name, mode, Result, T, expression)                                               \
    FUNCTION Result __nv_##name##_##mode(T x) {                                                    \
        return compute_rounded(Rounding::mode, [](T x) { return Result(expression); }, x);         \
    }
#define ROUNDED_2(name, mode, T, expression)                                                       \
    FUNCTION T __nv_##name##_##mode(T x, T y) {                                                    \
        return compute_rounded(Rounding::mode, [](T x, T y) { return expression; }, x, y);         \
    }
#define ROUNDED_FMA(name, mode, T, function)                                                       \
    FUNCTION T __nv_##name##_##mode(T x, T y, T z) {                                               \
        auto compute = [](T x, T y, T z) { return function(x, y, z); };                            \
        return compute_rounded(Rounding::mode, compute, x, y, z);                                  \
    }
#define ARITHMETIC(letter, mode, T, square_root)                                                   \
    ROUNDED_2(letter##add, mode, T, x + y) ROUNDED_2(letter##sub, mode, T, x - y)                  \
    ROUNDED_2(letter##mul, mode, T, x * y) ROUNDED_2(letter##div, mode, T, x / y)                  \
    ROUNDED_1(letter##rcp, mode, T, T, 1 / x) ROUNDED_1(letter##sqrt, mode, T, T, square_root(x))
#define INTEGER_CONVERSIONS(name, mode, Integer, T)                                                \
    ROUNDED_1(name##2##T, mode, T, Integer, x)                                                     \
    FUNCTION Integer __nv_##T##2##name##_##mode(T x) {                                             \
        return convert_to_integer<Integer>(x, Rounding::mode, sizeof(T) == 8);                     \
    }
#define CONVERSIONS(mode, T)                                                                       \
    INTEGER_CONVERSIONS(int, mode, s32, T) INTEGER_CONVERSIONS(uint, mode, u32, T)                 \
    INTEGER_CONVERSIONS(ll, mode, s64, T) INTEGER_CONVERSIONS(ull, mode, u64, T)
#define ROUNDED_FUNCTIONS(mode)                                                                    \
    ARITHMETIC(f, mode, float, sqrtf) ARITHMETIC(d, mode, double, sqrt)                            \
    ROUNDED_FMA(fma, mode, double, fma) ROUNDED_FMA(fmaf, mode, float, fmaf)                       \
    ROUNDED_FMA(fmaf_ieee, mode, float, fmaf)                                                      \
    ROUNDED_1(double2float, mode, float, double, x)                                                \
    CONVERSIONS(mode, float) CONVERSIONS(mode, double)
ROUNDED_FUNCTIONS(rn) ROUNDED_FUNCTIONS(rd) ROUNDED_FUNCTIONS(ru) ROUNDED_FUNCTIONS(rz)
