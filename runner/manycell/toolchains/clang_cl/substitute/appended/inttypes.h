
/* What mingw-w64's inttypes.h lacks. */
__BEGIN_C_NAMES
intmax_t _strtoimax_l(const char *, char **, int, _locale_t);
uintmax_t _strtoumax_l(const char *, char **, int, _locale_t);
intmax_t _wcstoimax_l(const wchar_t *, wchar_t **, int, _locale_t);
uintmax_t _wcstoumax_l(const wchar_t *, wchar_t **, int, _locale_t);
__END_C_NAMES
