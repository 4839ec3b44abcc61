/* What the UCRT adds to the compiler's float.h. */
#pragma once
#include <corecrt.h>

#define _DBL_RADIX 2

#define _SW_INEXACT 0x01
#define _SW_UNDERFLOW 0x02
#define _SW_OVERFLOW 0x04
#define _SW_ZERODIVIDE 0x08
#define _SW_INVALID 0x10
#define _SW_DENORMAL 0x80000

#define _MCW_EM 0x8001f
#define _EM_INEXACT _SW_INEXACT
#define _EM_UNDERFLOW _SW_UNDERFLOW
#define _EM_OVERFLOW _SW_OVERFLOW
#define _EM_ZERODIVIDE _SW_ZERODIVIDE
#define _EM_INVALID _SW_INVALID
#define _EM_DENORMAL _SW_DENORMAL
#define _EM_AMBIGUOUS 0x80000000
#define _MCW_RC 0x300
#define _RC_NEAR 0x000
#define _RC_DOWN 0x100
#define _RC_UP 0x200
#define _RC_CHOP 0x300
#define _MCW_PC 0x30000
#define _PC_64 0x00000
#define _PC_53 0x10000
#define _PC_24 0x20000
#define _MCW_IC 0x40000
#define _IC_AFFINE 0x40000
#define _IC_PROJECTIVE 0
#define _MCW_DN 0x3000000
#define _DN_SAVE 0
#define _DN_FLUSH 0x1000000
#ifdef _WIN64
#define _CW_DEFAULT (_RC_NEAR | _MCW_EM)
#else
#define _CW_DEFAULT (_RC_NEAR | _MCW_EM | _PC_53)
#endif

#define MCW_EM _MCW_EM
#define EM_INEXACT _EM_INEXACT
#define EM_UNDERFLOW _EM_UNDERFLOW
#define EM_OVERFLOW _EM_OVERFLOW
#define EM_ZERODIVIDE _EM_ZERODIVIDE
#define EM_INVALID _EM_INVALID
#define EM_DENORMAL _EM_DENORMAL
#define MCW_RC _MCW_RC
#define RC_NEAR _RC_NEAR
#define RC_DOWN _RC_DOWN
#define RC_UP _RC_UP
#define RC_CHOP _RC_CHOP
#define MCW_PC _MCW_PC
#define PC_64 _PC_64
#define PC_53 _PC_53
#define PC_24 _PC_24
#define CW_DEFAULT _CW_DEFAULT

#define _FPE_INVALID 0x81
#define _FPE_DENORMAL 0x82
#define _FPE_ZERODIVIDE 0x83
#define _FPE_OVERFLOW 0x84
#define _FPE_UNDERFLOW 0x85
#define _FPE_INEXACT 0x86
#define _FPE_UNEMULATED 0x87
#define _FPE_SQRTNEG 0x88
#define _FPE_STACKOVERFLOW 0x8a
#define _FPE_STACKUNDERFLOW 0x8b
#define _FPE_EXPLICITGEN 0x8c

#define _FPCLASS_SNAN 0x001
#define _FPCLASS_QNAN 0x002
#define _FPCLASS_NINF 0x004
#define _FPCLASS_NN 0x008
#define _FPCLASS_ND 0x010
#define _FPCLASS_NZ 0x020
#define _FPCLASS_PZ 0x040
#define _FPCLASS_PD 0x080
#define _FPCLASS_PN 0x100
#define _FPCLASS_PINF 0x200

__BEGIN_C_NAMES

#define _clear87 _clearfp
#define _status87 _statusfp
#define _fpecode (*__fpecode())
unsigned _clearfp(void), _statusfp(void);
unsigned _control87(unsigned, unsigned), _controlfp(unsigned, unsigned);
errno_t _controlfp_s(unsigned *, unsigned, unsigned);
void _set_controlfp(unsigned, unsigned), _fpreset(void), fpreset(void);
int *__fpecode(void), __fpe_flt_rounds(void);
double _copysign(double, double), _chgsign(double), _scalb(double, long), _logb(double);
double _nextafter(double, double);
int _finite(double), _isnan(double), _fpclass(double);
#ifdef _WIN64
float _scalbf(float, long);
#else
void _statusfp2(unsigned *, unsigned *);
int __control87_2(unsigned, unsigned, unsigned *, unsigned *);
#endif

__END_C_NAMES
