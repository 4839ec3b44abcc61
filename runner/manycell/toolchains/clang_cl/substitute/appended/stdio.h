
/* What mingw-w64's stdio.h lacks. */
__BEGIN_C_NAMES
errno_t tmpfile_s(FILE **);
int vfscanf_s(FILE *, const char *, va_list), vscanf_s(const char *, va_list);
int vfwscanf_s(FILE *, const wchar_t *, va_list), vwscanf_s(const wchar_t *, va_list);
__END_C_NAMES
