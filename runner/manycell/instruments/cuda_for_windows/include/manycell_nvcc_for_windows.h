// What nvcc gives each CUDA source on Windows, and clang does not. It is read before the source.
#pragma once
#pragma clang system_header

// CUDA's host_config.h does this for nvcc, because CUDA has a `min` and a `max` of its own.
#ifndef NOMINMAX
#define NOMINMAX
#endif

// For MSVC, CUDA makes a __declspec of each of its keywords, and clang would ignore some of those.
#undef __annotate__
#undef __location__
#define __annotate__(annotation) __attribute__((annotation))
#define __location__(place) __annotate__(place)

#include <manycell_like_nvcc.h>

// Microsoft's `assert` calls one of these two, and clang has a kernel's version only of glibc's.
static inline __device__ void _assert(const char *message, const char *file, unsigned line) {
    __assertfail(message, file, line, nullptr, sizeof(char));
}
static inline __device__ void _wassert(const wchar_t *message, const wchar_t *file, unsigned line) {
    __assertfail((const char *)message, (const char *)file, line, nullptr, sizeof(wchar_t));
}

// Thrust and libcu++ declare glibc's function for both sides, which clashes with clang's.
#define __assert_fail manycell_fail_assertion
extern "C" __attribute__((noreturn)) inline __host__ __device__ void
__assert_fail(const char *message, const char *file, unsigned line, const char *) noexcept {
#ifdef __CUDA_ARCH__
    _assert(message, file, line);
#else
    fprintf(stderr, "%s:%u: assertion failed: %s\n", file, line, message);
#endif
    __builtin_trap();
}

// libcu++ names this function unless the compiler is cl. Windows has none, so a call does not link.
extern "C" void *aligned_alloc(size_t alignment, size_t size);

// clang leaves the device code out of an object that has neither a kernel nor a variable.
#ifdef __CUDACC_RDC__
static __device__ __attribute__((used)) char manycell_keeps_device_code;
#endif

// An abstract class's table has this in it, and nvcc defines it for the device.
extern "C" inline __device__ __attribute__((used)) void __cxa_pure_virtual() { __builtin_trap(); }
