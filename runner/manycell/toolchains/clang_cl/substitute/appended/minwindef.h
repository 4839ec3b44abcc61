
/* Microsoft's windows.h defines these for C++ too, and much code has to reckon with that. */
#if !defined NOMINMAX && !defined max
#define max(a, b) (((a) > (b)) ? (a) : (b))
#endif
#if !defined NOMINMAX && !defined min
#define min(a, b) (((a) < (b)) ? (a) : (b))
#endif
