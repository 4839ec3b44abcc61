
/* What mingw-w64's stdlib.h lacks. */
__BEGIN_C_NAMES
typedef void (*_invalid_parameter_handler)(
    const wchar_t *, const wchar_t *, const wchar_t *, unsigned, uintptr_t);
_invalid_parameter_handler _get_thread_local_invalid_parameter_handler(void);
_invalid_parameter_handler _set_thread_local_invalid_parameter_handler(_invalid_parameter_handler);
void _invalid_parameter_noinfo(void);
__declspec(noreturn) void _invalid_parameter_noinfo_noreturn(void);
__declspec(noreturn) void _invoke_watson(
    const wchar_t *, const wchar_t *, const wchar_t *, unsigned, uintptr_t);
int ___mb_cur_max_l_func(_locale_t);
size_t _msize(void *);
void *_expand(void *, size_t);
long long _atoll_l(const char *, _locale_t);
long double _strtold_l(const char *, char **, _locale_t);
long long _strtoll_l(const char *, char **, int, _locale_t);
unsigned long long _strtoull_l(const char *, char **, int, _locale_t);
__END_C_NAMES

/* Microsoft's stdlib.h defines these for C, whatever NOMINMAX says. */
#if !defined __cplusplus && !defined __STDC__ && !defined max && !defined min
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define min(a, b) (((a) < (b)) ? (a) : (b))
#endif
