
/* With the debug runtime these are checked. mingw-w64 has only the forms that do nothing. */
#ifdef _DEBUG
__BEGIN_C_NAMES
void _wassert(const wchar_t *message, const wchar_t *file, unsigned line);
__END_C_NAMES
#undef _ASSERT
#undef _ASSERTE
#undef _ASSERT_EXPR
#define _ASSERT_EXPR(condition, message)                                                           \
    ((condition) ? (void)0 : _wassert(message, _CRT_WIDE(__FILE__), __LINE__))
#define _ASSERTE(condition) _ASSERT_EXPR(condition, _CRT_WIDE(#condition))
#define _ASSERT(condition) _ASSERTE(condition)
#endif
