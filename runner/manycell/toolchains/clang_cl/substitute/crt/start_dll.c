/* The entry point of a DLL. */
#include "start_up.h"

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved);

/* The linker takes this if the DLL has no DllMain of its own. */
BOOL WINAPI manycell_default_dll_main(HINSTANCE module, DWORD reason, void *reserved) {
    return TRUE;
}
#ifdef _WIN64
#pragma comment(linker, "/alternatename:DllMain=manycell_default_dll_main")
#else
#pragma comment(linker, "/alternatename:_DllMain@12=_manycell_default_dll_main@12")
#endif

BOOL WINAPI _DllMainCRTStartup(HINSTANCE module, DWORD reason, void *reserved) {
    static _onexit_table_t exit_table;
    if (reason == DLL_PROCESS_ATTACH) {
        _initialize_onexit_table(&exit_table);
        manycell_exit_table = &exit_table;
        if (manycell_construct() != 0)
            return FALSE;
    }
    BOOL result = DllMain(module, reason, reserved);
    if (reason == DLL_PROCESS_DETACH)
        _execute_onexit_table(&exit_table);
    return result;
}
