#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

EXPORT int version(void) { return 1; }

int answer(void) { return 42; }
