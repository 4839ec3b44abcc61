
/* What mingw-w64's mbctype.h lacks, or has as msvcrt.dll does. */
__BEGIN_C_NAMES
unsigned char *__p__mbctype(void), *__p__mbcasemap(void);
int _ismbbblank(unsigned), _ismbbblank_l(unsigned, _locale_t);
__END_C_NAMES
#undef _mbctype
#define _mbctype (__p__mbctype())
#undef _mbcasemap
#define _mbcasemap (__p__mbcasemap())
