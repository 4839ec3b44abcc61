/* What the start of a program and that of a DLL have in common. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

#pragma comment(lib, "kernel32")

/* A project may define a function of this name itself, as it may with Microsoft's inline ones. */
#define REPLACEABLE __attribute__((weak))
#define IN_SECTION(name) __attribute__((section(name), used))

int _initterm_e(_PIFV *first, _PIFV *last);
void _initterm(_PVFV *first, _PVFV *last);

/* The functions to call when this DLL is unloaded, or NULL in a program. */
extern _onexit_table_t *manycell_exit_table;

/* Run this binary's constructors. Return 0 on success. */
int manycell_construct(void);
/* Run the destructors of this thread's `thread_local` objects. */
void NTAPI manycell_destroy_thread_objects(void *module, DWORD reason, void *reserved);
