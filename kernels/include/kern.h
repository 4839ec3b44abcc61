/* Small numerical kernels that behave the same on every platform. */
#ifndef KERN_H
#define KERN_H

#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define KERN_API __attribute__((visibility("default")))
#elif defined(kern_EXPORTS)
#define KERN_API __declspec(dllexport)
#else
#define KERN_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A path is one implementation of the vector kernels: scalar, sse2, avx2 or neon. The fastest that
 * the CPU has is used unless another is chosen. Choosing is not thread-safe. */
KERN_API const char *kern_path(void);
/* Returns 0 if this CPU cannot run it. NULL chooses the fastest again. */
KERN_API int kern_use_path(const char *name);

/* Arrays need only the alignment of a float. */
KERN_API void kern_axpy(size_t n, float a, const float *x, float *y);
KERN_API float kern_dot(size_t n, const float *x, const float *y);
KERN_API float kern_sum(size_t n, const float *x);
/* The index of the first NaN, or else of the first largest magnitude; -1 if n is 0. */
KERN_API int64_t kern_isamax(size_t n, const float *x);
/* c = a b, in row-major order, where a is m by k and b is k by n. */
KERN_API void kern_gemm(size_t m, size_t n, size_t k, const float *a, const float *b, float *c);

/* Threefry-2x64 with 20 rounds. */
KERN_API void kern_threefry(const uint64_t counter[2], const uint64_t key[2], uint64_t out[2]);
/* Elements first to first + n - 1 of the seed's stream of floats in [0, 1). */
KERN_API void kern_uniform(uint64_t seed, uint64_t first, size_t n, float *out);

/* A tensor of floats behind an opaque handle. It starts as zeros; NULL means too large. */
typedef struct kern_tensor kern_tensor;
#define KERN_MAX_RANK 8
KERN_API kern_tensor *kern_tensor_new(uint32_t rank, const uint64_t *shape);
KERN_API void kern_tensor_free(kern_tensor *tensor);
KERN_API uint32_t kern_tensor_rank(const kern_tensor *tensor);
KERN_API uint64_t kern_tensor_extent(const kern_tensor *tensor, uint32_t axis);
KERN_API size_t kern_tensor_count(const kern_tensor *tensor);
KERN_API float *kern_tensor_data(kern_tensor *tensor);

/* The stored form, all little-endian: "KTN1", the rank in 32 bits, each extent in 64 bits, and each
 * element as an IEEE 754 single. `save` returns the size, and writes only if that much fits. */
KERN_API size_t kern_tensor_save(const kern_tensor *tensor, unsigned char *out, size_t room);
KERN_API kern_tensor *kern_tensor_load(const unsigned char *in, size_t size);

/* What the library was built as. */
KERN_API int kern_pointer_bits(void);
KERN_API const char *kern_byte_order(void);
KERN_API const char *kern_compiler(void);

/* In the library kern_cuda. They take host memory, and return CUDA's error code. */
KERN_API int kern_cuda_runtime_version(void);
KERN_API int kern_cuda_axpy(size_t n, float a, const float *x, float *y);
KERN_API int kern_cuda_sum(size_t n, const float *x, float *total);
KERN_API int kern_cuda_gemm(size_t m, size_t n, size_t k, const float *a, const float *b, float *c);

#ifdef __cplusplus
}
#endif
#endif
