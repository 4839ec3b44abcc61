
/* What mingw-w64's ctype.h lacks. */
__BEGIN_C_NAMES
int _isblank_l(int, _locale_t), _iswblank_l(wint_t, _locale_t);
__END_C_NAMES
