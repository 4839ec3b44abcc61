"""The differences between MSVC's headers and libraries and those of mingw-w64, as lists of names.

A list is separated by spaces. Those for the headers may have regular expressions.
"""

COMPILER_MACROS = r"""
    __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __GNUG__ __MINGW32__ __MINGW64__ __MSVCRT__
    __MINGW32_M[A-Z]+_VERSION __MINGW64_VERSION_[A-Z]+ __GXX_EXPERIMENTAL_CXX0X__ _MSC_VER
"""
"""The macros that tell one compiler from another."""

KEYWORDS = """
    __forceinline __int8 __int16 __int32 __int64 _inline __stdcall __unaligned __w64 __ptr32 __ptr64
    __uuidof __MINGW_IMPORT _DLL
"""
"""What mingw-w64 defines as macros, and clang-cl or manycell_sdk.h has already."""

DROPPED_HEADERS = r"""
    unistd dirent getopt libgen strings sched semaphore pthread\w* ftw utime dir mem ieeefp
    sys/time sys/param sys/file sys/unistd sys/fcntl sys/cdefs syslimits intrin stdarg stddef
    yvals ymath xmath xlocinfo typeinfo [dfi]vec
"""
"""The headers that MSVC lacks, or that clang has itself."""

CRT_HEADERS = r"""
    _mingw\w* corecrt\w* crtd\w+ sec_api/[\w/]+ sys/\w+ assert conio ctype direct dos errno excpt
    fcntl fpieee inttypes io limits locale malloc mbctype mbstring memory process search share
    signal stdint stdio stdlib string swprintf tchar time uchar vadefs wchar wctype
"""
"""The headers that have the C runtime's names."""

NEEDLESS_INCLUDES = {
    "fcntl.h": "io",
    "sys/stat.h": "io",
    "time.h": "_timeval",
    "stdlib.h": "malloc",
    "malloc.h": "mm_malloc",
    "winnt.h": "x86intrin emmintrin",
}
"""The headers that one of mingw-w64's includes, and Microsoft's of that name does not."""

NOT_IN_MSVC = r"""
    _POSIX\w* _(?:GNU|XOPEN|SVID|BSD|FORTIFY|ISOC\d\d)_SOURCE\w* _FILE_OFFSET_BITS __STRICT_ANSI__
    __USE_MINGW_\w+ __need_\w+

    ssize_t _?off64_t _?pid_t itimerspec ENTRY ACTION VISIT entry FIND ENTER preorder postorder
    endorder leaf

    PATH_MAX SSIZE_MAX U?LONG_LONG_M(?:IN|AX) [FRWX]_OK STD(?:IN|OUT|ERR)_FILENO _?O_ACCMODE ENOFILE
    S_IFIFO _?S_IFBLK S_IS[A-Z]+ _?S_I[RWX](?:USR|GRP|OTH) _?S_IRWX[UGO] SIGABRT2

    strn?casecmp strtok_r strlwr_l w?mempcpy mkstemp w?popen pclose u?lltoa u?lltow wtoll
    f(?:seek|tell)o(?:64)? f[gs]etpos64 fopen64 lseek64 f?stat64 wstat v?snwprintf
    daylight timezone tzname mingw_gettimeofday tdelete tfind tsearch twalk

    _amblksiz _[gs]et_amblksiz _filbuf _flsbuf _get_os(?:platform|ver) _get_win(?:major|minor|ver)
    _[gs]et_output_format _[gs]et_sbh_threshold _heap(?:add|set|used) _set_malloc_crt_max_wait
    _unlock_fhandle _?(?:in|out)p[wd]? _(?:dis|en)able
"""
"""What Microsoft's headers lack: the macros that only mingw-w64 obeys, and then types, constants,
functions of POSIX, and functions of the older msvcrt.dll."""

ONLY_WITHOUT_DEBUG = r"""
    _Crt(?!SetDebugFillThreshold)\w+ _ASSERT\w* _malloc_dbg _calloc_dbg _realloc_dbg
"""
"""The macros of crtdbg.h that must not stay empty in a debug build, where a test may rely on them.
One that appended/crtdbg.h does not replace is then undeclared."""

OLD_NAMES = """
    access cgets chdir chmod chsize close cputs creat cwait dup dup2 ecvt eof execl execle execlp
    execlpe execv execve execvp execvpe fcloseall fcvt fdopen fgetchar filelength fileno flushall
    fpreset fputchar gcvt getch getche getcwd getpid getw isatty itoa j0 j1 jn kbhit lfind locking
    lsearch lseek ltoa memccpy memicmp mkdir mktemp open putch putenv putw read rmdir rmtmp setmode
    sopen spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe strdup stricmp strlwr
    strnicmp strnset strrev strset strupr swab tell tempnam tzset ultoa umask ungetch unlink wcsdup
    wcsicmp wcsicoll wcslwr wcsnicmp wcsnset wcsrev wcsset wcsupr write y0 y1 yn
"""
"""The functions that the UCRT exports only with an underscore in front."""

DOUBLE_FUNCTIONS = """
    acos asin atan atan2 ceil cos cosh exp fabs floor fmod frexp hypot ldexp log log10 modf pow sin
    sinh sqrt tan tanh _chgsign _copysign _hypot
"""
"""The functions that also serve for `long double`, which is a `double` to MSVC."""

WITH_UNUSED_LOCALE = """
    _mbscat_l=strcat _mbscpy_l=strcpy _strncat_s_l=strncat_s _strncpy_s_l=strncpy_s
    _strnset_l=_strnset _strset_l=_strset _strtok_s_l=strtok_s _wcsncat_s_l=wcsncat_s
    _wcsncpy_l=wcsncpy _wcsncpy_s_l=wcsncpy_s _wcsnset_s_l=_wcsnset_s _wcsset_s_l=_wcsset_s
    _wcstok_s_l=wcstok_s
"""
"""The functions that ignore their last argument, each with the one that does the work."""

OTHER_ALIASES = """
    strcmpi=_stricmp _strcmpi=_stricmp _mbscat=strcat _mbscpy=strcpy hypotf=_hypotf
    fstat=_fstat64i32 ftime=_ftime64 utime=_utime64 _utime=_utime64 _futime=_futime64
    _wutime=_wutime64 at_quick_exit=_crt_at_quick_exit
    _getdcwd_nolock=_getdcwd _wgetdcwd_nolock=_wgetdcwd
"""
"""More functions that Microsoft's headers define through another one."""

ONLY_AT_64_BITS = """
    acosf asinf atanf atan2f ceilf cosf coshf expf floorf fmodf logf log10f modff powf sinf sinhf
    sqrtf tanf tanhf _finitef _fpclassf _isnanf _logbf _nextafterf _scalbf _get_FMA3_enable
    _set_FMA3_enable __C_specific_handler __C_specific_handler_noexcept __intrinsic_setjmpex
    _CxxThrowException
"""
"""The exports of Microsoft's 64-bit DLLs that its 32-bit ones lack, or call in another way."""

UCRT_AT_32_BITS = """
    __control87_2 _statusfp2 _set_SSE2_enable _ftol _ftol2=_ftol _ftol2_sse=_ftol _CIacos _CIasin
    _CIatan _CIatan2 _CIcos _CIcosh _CIexp _CIfmod _CIlog _CIlog10 _CIpow _CIsin _CIsinh _CIsqrt
    _CItan _CItanh _libm_sse2_acos_precise _libm_sse2_asin_precise _libm_sse2_atan_precise
    _libm_sse2_cos_precise _libm_sse2_exp_precise _libm_sse2_log_precise _libm_sse2_log10_precise
    _libm_sse2_pow_precise _libm_sse2_sin_precise _libm_sse2_sqrt_precise _libm_sse2_tan_precise
"""
VCRUNTIME_AT_32_BITS = """
    _setjmp3 _CxxThrowException@8 __CxxLongjmpUnwind@4 _seh_longjmp_unwind@4 _except_handler3
    _except_handler4_common
"""
VCRUNTIME_AT_64_BITS = "_setjmp=__intrinsic_setjmp _setjmpex=__intrinsic_setjmpex"
NTDLL_AT_32_BITS = """
    _chkstk _alloca_probe _alldiv _alldvrm _allmul _allrem _allshl _allshr _aulldiv _aulldvrm
    _aullrem _aullshr
"""
NTDLL_AT_64_BITS = "__chkstk"

MINGW_ONLY_LIBRARIES = r"""
    m mingw\w* moldname\w* gmon \w*pthread\w* msvcr\w*(?:-os)? msvcp\w* ucrt\w* vcruntime\w* crtdll
    ntdllcrt api-ms-win-crt.* largeint ssp\w* .*\.dll
"""
"""The libraries of mingw-w64 that MSVC lacks, or that are for another C runtime."""
