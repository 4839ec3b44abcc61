
/* What mingw-w64's locale.h lacks. */
__BEGIN_C_NAMES
_locale_t _wcreate_locale(int, const wchar_t *);
wchar_t **___lc_locale_name_func(void);
unsigned ___lc_collate_cp_func(void);
__END_C_NAMES
