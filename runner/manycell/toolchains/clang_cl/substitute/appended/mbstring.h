
/* What mingw-w64's mbstring.h lacks. */
__BEGIN_C_NAMES
int _ismbcblank(unsigned), _ismbcblank_l(unsigned, _locale_t);
errno_t _mbscat_s_l(unsigned char *, size_t, const unsigned char *, _locale_t);
__END_C_NAMES
