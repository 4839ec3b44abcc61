// The toolkit's headers compute half precision on the host too, which gives the right values here.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "checks.h"

constexpr int COUNT = 1 << 16, RESULTS = 22;

template <class T> __host__ __device__ unsigned get_bits(T value) {
    const float wide = value;
    unsigned bits = 0;
    memcpy(&bits, &value, sizeof value);
    return wide != wide ? ~0u : bits;
}

__host__ __device__ void compute_narrow(unsigned short bits, unsigned *out) {
    const unsigned wide_bits = bits * 0x9e3779b1u;
    float wide;
    memcpy(&wide, &wide_bits, sizeof wide);
    const __half a = __ushort_as_half(bits), b = __ushort_as_half(wide_bits >> 16);
    const __nv_bfloat16 c = __ushort_as_bfloat16(bits), d = __ushort_as_bfloat16(wide_bits >> 16);
    const float near = __half2float(a) * 1.0007f;
    const __half2 pair = __hsub2(__halves2half2(a, b), __halves2half2(b, b));
    const unsigned results[RESULTS] = {
        get_bits(__half2float(a)), get_bits(__float2half_rn(near)), get_bits(__float2half_rz(wide)),
        get_bits(__float2half_rd(near)), get_bits(__float2half_ru(wide)), get_bits(__hadd(a, b)),
        get_bits(__hmul(a, b)), get_bits(__hmax(a, b)), get_bits(__hneg(a)), get_bits(__habs(a)),
        unsigned(__half2int_rz(a)), __half2ushort_rz(a), get_bits(__int2half_rn(wide_bits >> 12)),
        unsigned(__hlt(a, b) + 2 * __hgeu(a, b) + 4 * __hne(a, b) + 8 * __hisnan(a)),
        get_bits(__low2half(pair)), get_bits(__high2half(pair)), get_bits(__double2half(near / 3.0)),
        get_bits(__float2bfloat16(wide)), get_bits(__float2bfloat16_rd(wide)),
        get_bits(__hmul(c, d)), get_bits(__hadd(c, d)), __nv_fp8_e4m3(near).__x,
    };
    memcpy(out, results, sizeof results);
}

__global__ void compute_all_narrow(unsigned *out) {
    const int number = blockIdx.x * blockDim.x + threadIdx.x;
    compute_narrow(number, out + number * RESULTS);
}

void check_narrow() {
    unsigned *got = make_zeros<unsigned>(COUNT * RESULTS);
    compute_all_narrow<<<COUNT / 256, 256>>>(got);
    THEN(true);
    for (int number = 0; number < COUNT && failures < 10; number++) {
        unsigned wanted[RESULTS];
        compute_narrow(number, wanted);
        for (int which = 0; which < RESULTS; which++) {
            const unsigned own = got[number * RESULTS + which];
            if (own != wanted[which])
                printf("result %d of %#x is %#x, and not %#x\n", which, number, own, wanted[which]);
            failures += own != wanted[which];
        }
    }
}

// Compute an expression in a kernel. `one` keeps the compiler from doing that itself.
#define ON_DEVICE(...)                                                                             \
    [] {                                                                                           \
        static double *result = make_zeros<double>(1);                                             \
        *result = 1;                                                                               \
        run_lambda<<<1, 1>>>([place = result] __device__ {                                         \
            const int one = int(*place);                                                           \
            *place = double(__VA_ARGS__) * one;                                                    \
        });                                                                                        \
        cudaDeviceSynchronize();                                                                   \
        return *result;                                                                            \
    }()
#define EXACTLY(wanted, ...) EXPECT(ON_DEVICE(__VA_ARGS__) == (wanted))
#define NEARLY(wanted, ...) EXPECT(fabs(ON_DEVICE(__VA_ARGS__) / (wanted) - 1) < 1e-14)
#define ROUGHLY(wanted, ...) EXPECT(fabs(ON_DEVICE(__VA_ARGS__) / (wanted) - 1) < 2e-3)

int main() {
    check_narrow();
    ROUGHLY(M_E, __half2float(hexp(__int2half_rn(one))));
    ROUGHLY(sin(1), __half2float(hsin(__int2half_rn(one))));
    ROUGHLY(cos(1), __high2float(h2cos(__float2half2_rn(one))));
    ROUGHLY(log(3), __low2float(h2log(__float2half2_rn(3 * one))));
    ROUGHLY(1 / 3.0, __half2float(__hdiv(__int2half_rn(one), __int2half_rn(3))));
    ROUGHLY(sqrt(2), __half2float(hsqrt(__int2half_rn(2 * one))));

    // The values are mpmath's.
    NEARLY(0.47693627620446987, erfinv(0.5 * one));
    NEARLY(-1.8213863677184495, erfinv(-0.99 * one));
    NEARLY(15.065574702592646, erfcinv(1e-100 * one));
    NEARLY(0.018795888861416751, erfcx(30.0 * one));
    NEARLY(5.0089800807622835, erfcx(-1.0 * one));
    NEARLY(0.0013498980316300945, normcdf(-3.0 * one));
    NEARLY(1.9599639845400539, normcdfinv(0.975 * one));
    NEARLY(2815.7166284662545, cyl_bessel_i0(10.0 * one));
    NEARLY(-0.56515910399248503, cyl_bessel_i1(-1.0 * one));
    NEARLY(-M_SQRT1_2, sinpi(1e6 + 1.25 * one));
    EXACTLY(0, cospi(1e6 + 0.5 * one));
    EXACTLY(7, norm3d(2.0 * one, 3.0, 6.0));
    EXACTLY(0.125, pow(2.0f, -3 * one));

    EXACTLY(1 + FLT_EPSILON, __fadd_ru(one, 1e-20f));
    EXACTLY(1 - FLT_EPSILON / 2, __fadd_rz(one, -1e-20f));
    EXACTLY(16777218, __int2float_ru(16777216 + one));
    EXACTLY(-2, __float2int_rd(-1.5f * one));
    EXACTLY(2, __float2int_rn(2.5f * one));
    EXACTLY(1, __saturatef(7.0f * one));

    EXACTLY(0x80000000u, __brev(one));
    EXACTLY(32, __clz(one - 1));
    EXACTLY(0x77114400, __byte_perm(0x33221100 * one, 0x77665544, 0x7140));
    EXACTLY(-1, __mulhi(-one, 5));
    EXACTLY(-6, __mul24(0x1fffffe * one, 3));
    EXACTLY(0x23456789, __funnelshift_l(0x90000000u, 0x12345678, 4 * one));
    EXACTLY(0xff03ff00u, __vaddus4(0xf0018000u * one, 0x20028000));
    EXACTLY(0xffff0000u, __vcmpgts2(0x0001ffff * one, 0));
    EXACTLY(10, __vsadu4(0x01020304 * one, 0));
    EXACTLY(100 - 1 + 2 * 3, __dp4a(0x000002ff * one, 0x00000301, 100));
    return failures;
}
