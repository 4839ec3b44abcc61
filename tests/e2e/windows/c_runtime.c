/* What C programs for MSVC count on. It prints each check that fails. */
#define _USE_MATH_DEFINES
#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <intrin.h>
#include <math.h>
#include <process.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <wchar.h>
#include <WinSock2.h>
#include <Windows.h>

#pragma comment(lib, "Ws2_32.lib")

#if !defined _MSC_VER || defined __GNUC__ || defined __MINGW32__ || defined __MINGW64_VERSION_MAJOR
#error "these are not MSVC's macros"
#endif

static int failures;
#define CHECK(condition) ((condition) || (failures++, printf("failed: %s\n", #condition)))

static jmp_buf way_back;
static __declspec(thread) int of_thread = 7;
static volatile double two_and_a_half = 2.5;

static unsigned __stdcall add_in_thread(void *sum) {
    InterlockedAdd(sum, of_thread++);
    return 0;
}

static void jump(int number) { longjmp(way_back, number); }

static void finish(void) { puts(failures ? "FAILED" : "all is well"); }

static __declspec(noinline) void fault(void) { *(volatile int *)8 = 1; }

static int catch_fault(void) {
    __try {
        fault();
    } __except (GetExceptionCode() == EXCEPTION_ACCESS_VIOLATION) {
        return 1;
    }
    return 0;
}

static void check_formats(void) {
    char text[8];
    wchar_t wide[8];
    int number = 0;
    CHECK(snprintf(text, sizeof text, "%lld", 1234567890123LL) == 13 && !strcmp(text, "1234567"));
    CHECK(_snprintf(text, 4, "%s", "too long") == -1);
    CHECK(sprintf(text, "%.0f", two_and_a_half) == 1 && !strcmp(text, "2"));
    CHECK(sscanf("42", "%d", &number) == 1 && number == 42);
    CHECK(swprintf(wide, 8, L"%s", L"wide") == 4 && !wmemcmp(wide, L"wide", 5));
}

static void check_numbers(void) {
    volatile long long large = 10000000000;
    int exponent;
    CHECK(sizeof(long double) == 8 && sizeof(time_t) == 8 && sizeof(off_t) == 4);
    CHECK(large / 3 == 3333333333 && large % 3 == 1);
    CHECK(sqrtl(two_and_a_half * 10) == 5 && powf((float)two_and_a_half, 2) == 6.25f);
    CHECK(frexpf((float)two_and_a_half, &exponent) == 0.625f && ldexpf(1, exponent) == 4);
    CHECK(isnan(NAN) && isinf(HUGE_VAL) && signbit(-0.0) && fpclassify(1e-40f) == FP_SUBNORMAL);
    CHECK(cabs(_Cbuild(3, 4)) == 5 && cos(M_PI) == -1);
    CHECK(!feclearexcept(FE_ALL_EXCEPT) && !feraiseexcept(FE_DIVBYZERO));
    CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    CHECK(!fesetround(FE_UPWARD) && rint(two_and_a_half) == 3);
    CHECK(!fesetenv(FE_DFL_ENV) && fegetround() == FE_TONEAREST && rint(two_and_a_half) == 2);
}

int main(int count, char **arguments) {
    volatile char large_frame[100000] = {0};
    long sum = 0;
    struct stat status;
    struct timespec now;
    atexit(finish);
    check_formats();
    check_numbers();

    HANDLE thread = (HANDLE)_beginthreadex(NULL, 0, add_in_thread, &sum, 0, NULL);
    WaitForSingleObject(thread, INFINITE);
    CHECK(sum == 7 && of_thread == 7 && !large_frame[count]);
    CHECK(stat(arguments[0], &status) == 0 && status.st_size > 0);
    CHECK(timespec_get(&now, TIME_UTC) == TIME_UTC && htons(1) == 256);
    CHECK(catch_fault());
    if (!setjmp(way_back)) {
        signal(SIGINT, jump);
        raise(SIGINT);
        CHECK(!"the handler has jumped");
    }
    return failures;
}
