/* With /J, `localeconv` must mark a missing value with 255, which is then CHAR_MAX. */
#include "start_up.h"

int __initialize_lconv_for_unsigned_char(void);

/* locale.h refers to this only with /J, so no other binary has this file's object. */
int __mingw_initcharmax;

IN_SECTION(".CRT$XIC") const _PIFV manycell_initialize_lconv = __initialize_lconv_for_unsigned_char;
