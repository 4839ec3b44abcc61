
/* What mingw-w64's stdlib.h and wchar.h lack. */
__BEGIN_C_NAMES
long long _wtoll(const wchar_t *), _wtoll_l(const wchar_t *, _locale_t);
float _wcstof_l(const wchar_t *, wchar_t **, _locale_t);
long double _wcstold_l(const wchar_t *, wchar_t **, _locale_t);
long long _wcstoll_l(const wchar_t *, wchar_t **, int, _locale_t);
unsigned long long _wcstoull_l(const wchar_t *, wchar_t **, int, _locale_t);
__END_C_NAMES
