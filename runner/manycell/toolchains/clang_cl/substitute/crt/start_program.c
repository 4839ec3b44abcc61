/* The entry point of a program. It is compiled once for each of main, wmain, WinMain and wWinMain,
 * with the macros WIDE and WINDOWED, and ENTRY and MAIN for the two functions' names. */
#include "start_up.h"

#include <float.h>
#include <signal.h>
#include <stdlib.h>

#define CONSOLE_APP 1
#define WINDOWED_APP 2
#define ARGUMENTS_WITHOUT_GLOBS 1
#define CXX_EXCEPTION 0xE06D7363

#if WIDE
typedef wchar_t Char;
#define OF_WIDTH(start, end) start##wide##end
#define ARGUMENTS __wargv
#else
typedef char Char;
#define OF_WIDTH(start, end) start##narrow##end
#define ARGUMENTS __argv
#endif

void _set_app_type(int type);
int _seh_filter_exe(unsigned long code, EXCEPTION_POINTERS *about);
void **__current_exception(void), **__current_exception_context(void);
_PVFV _get_terminate(void);
int OF_WIDTH(_configure_, _argv)(int mode);
int OF_WIDTH(_initialize_, _environment)(void);
Char **OF_WIDTH(_get_initial_, _environment)(void);
Char *OF_WIDTH(_get_, _winmain_command_line)(void);

#if WINDOWED
int WINAPI MAIN(HINSTANCE instance, HINSTANCE previous, Char *command_line, int show);

static int call_main(void) {
    return MAIN(GetModuleHandleW(NULL), NULL, OF_WIDTH(_get_, _winmain_command_line)(), SW_SHOWDEFAULT);
}
#else
int MAIN(int count, Char **arguments, Char **environment);

static int call_main(void) {
    return MAIN(__argc, ARGUMENTS, OF_WIDTH(_get_initial_, _environment)());
}
#endif

/* manycell sets this variable when a test that has crashed runs again for its stack. */
static BOOL wants_stack(void) { return GetEnvironmentVariableA("MANYCELL_WINEDBG", NULL, 0) != 0; }

/* Ends the program so that Wine's debugger prints its stack. The debugger does not start when the C
 * runtime ends a program, and goes on after a breakpoint. */
static void stop_in_debugger(void) {
    EXCEPTION_RECORD record = {.ExceptionCode = STATUS_STACK_BUFFER_OVERRUN};
    CONTEXT context = {0};
    SetUnhandledExceptionFilter(NULL);
    UnhandledExceptionFilter(&(EXCEPTION_POINTERS){&record, &context});
    __fastfail(FAST_FAIL_FATAL_APP_EXIT);
}

static LONG WINAPI on_unhandled_exception(EXCEPTION_POINTERS *about) {
    DWORD code = about->ExceptionRecord->ExceptionCode;
    if (code == STATUS_BREAKPOINT && wants_stack()) {
#ifdef _WIN64
        stop_in_debugger();
#else
        /* From here the frame pointers would skip the function that has the breakpoint. So that
         * function is made to call the other. */
        CONTEXT *context = about->ContextRecord;
        context->Esp -= sizeof(DWORD);
        *(DWORD *)context->Esp = (DWORD)about->ExceptionRecord->ExceptionAddress + 1;
        context->Eip = (DWORD)stop_in_debugger;
        return EXCEPTION_CONTINUE_EXECUTION;
#endif
    }
    if (code != CXX_EXCEPTION)
        return EXCEPTION_CONTINUE_SEARCH;
    /* An exception of C++ that nothing catches leads to the handler of std::terminate. */
    *__current_exception() = about->ExceptionRecord;
    *__current_exception_context() = about->ContextRecord;
    _PVFV handler = _get_terminate();
    if (handler)
        handler();
    abort();
}

int ENTRY(void) {
    _set_app_type(WINDOWED ? WINDOWED_APP : CONSOLE_APP);
    OF_WIDTH(_configure_, _argv)(ARGUMENTS_WITHOUT_GLOBS);
    OF_WIDTH(_initialize_, _environment)();
#ifndef _WIN64
    _controlfp_s(NULL, _PC_53, _MCW_PC);
#endif
    SetUnhandledExceptionFilter(on_unhandled_exception);
    if (wants_stack()) {
        signal(SIGABRT, (void *)stop_in_debugger);
        _set_invalid_parameter_handler((void *)stop_in_debugger);
    }
    _register_thread_local_exe_atexit_callback(manycell_destroy_thread_objects);
    /* The filter calls what `signal` has set for a fault. */
    __try {
        if (manycell_construct() != 0)
            return 255;
        exit(call_main());
    } __except (_seh_filter_exe(GetExceptionCode(), GetExceptionInformation())) {
        _exit(GetExceptionCode());
    }
}
