/* The intrinsics that windows.h declares. The compiler has them built in. Its own intrin.h would
 * add half a second to each compilation. */
#pragma once

__BEGIN_C_NAMES

void _ReadWriteBarrier(void), _mm_pause(void), _mm_lfence(void), _mm_mfence(void), _mm_sfence(void);
void _mm_clflush(const void *), _mm_prefetch(const char *, int), __int2c(void);
unsigned char _BitScanForward(unsigned long *, unsigned long);
unsigned char _BitScanReverse(unsigned long *, unsigned long);
long long _InterlockedAnd64(volatile long long *, long long);
long long _InterlockedOr64(volatile long long *, long long);
long long _InterlockedXor64(volatile long long *, long long);
long long _InterlockedExchange64(volatile long long *, long long);
long long _InterlockedExchangeAdd64(volatile long long *, long long);
long long _InterlockedIncrement64(volatile long long *);
long long _InterlockedDecrement64(volatile long long *);
void *_ReturnAddress(void), *_AddressOfReturnAddress(void);

static __inline long _InterlockedAdd(volatile long *sum, long value) {
    return _InterlockedExchangeAdd(sum, value) + value;
}
static __inline long long _InterlockedAdd64(volatile long long *sum, long long value) {
    return _InterlockedExchangeAdd64(sum, value) + value;
}

#ifdef _WIN64
unsigned _mm_getcsr(void);
void _mm_setcsr(unsigned), __faststorefence(void), __stosb(unsigned char *, unsigned char, size_t);
unsigned char _BitScanForward64(unsigned long *, unsigned long long);
unsigned char _BitScanReverse64(unsigned long *, unsigned long long);
unsigned char _InterlockedCompareExchange128(volatile long long *, long long, long long, long long *);
long long __mulh(long long, long long), _mul128(long long, long long, long long *);
unsigned long long __umulh(unsigned long long, unsigned long long);
unsigned long long _umul128(unsigned long long, unsigned long long, unsigned long long *);
unsigned long long __shiftleft128(unsigned long long, unsigned long long, unsigned char);
unsigned long long __shiftright128(unsigned long long, unsigned long long, unsigned char);
unsigned char __readgsbyte(unsigned long);
unsigned short __readgsword(unsigned long);
unsigned long __readgsdword(unsigned long);
unsigned long long __readgsqword(unsigned long), __rdtsc(void);
#else
unsigned char __readfsbyte(unsigned long);
unsigned short __readfsword(unsigned long);
unsigned long __readfsdword(unsigned long);
#endif

__END_C_NAMES
