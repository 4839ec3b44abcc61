// What the emulator adds to each CUDA source. It is read before the source.
#pragma once
#pragma clang system_header

#include "manycell_like_nvcc.h"
#include "manycell_textures.h"

// The translator knows a managed variable by this section. On a page of its own it can be guarded.
#undef __managed__
#define __managed__ __attribute__((device, section("manycell_managed"), aligned(4096)))

// These tell a GPU how to use its caches.
#define MANYCELL_LOAD(name)                                                                        \
    template <class T> static inline __device__ T name(const T *address) { return *address; }
#define MANYCELL_STORE(name)                                                                       \
    template <class T, class Value> static inline __device__ void name(T *address, Value value) {  \
        *address = value;                                                                          \
    }
MANYCELL_LOAD(__ldca) MANYCELL_LOAD(__ldcg) MANYCELL_LOAD(__ldcs) MANYCELL_LOAD(__ldlu)
MANYCELL_STORE(__stwb) MANYCELL_STORE(__stcg) MANYCELL_STORE(__stcs) MANYCELL_STORE(__stwt)

// A thread may wait for another with this one.
template <class T> static inline __device__ T __ldcv(const T *address) {
    asm volatile("nanosleep.u32 0;" : : : "memory");
    return *address;
}

// clang's intrinsics for these do not say whether the numbers have a sign. The emulator's atomic
// operations hold for the whole system anyway.
#define atomicMin_block atomicMin
#define atomicMin_system atomicMin
#define atomicMax_block atomicMax
#define atomicMax_system atomicMax
#define atomicInc_block atomicInc
#define atomicInc_system atomicInc
#define atomicDec_block atomicDec
#define atomicDec_system atomicDec
