"""How a cell's programs start: natively, on another C library, under QEMU or under Wine.

A `Runtime` starts programs. What only some callers need is in its three parts: a `Loader` for
shared libraries, a `CrashSupport` for stacks and debuggers, and a `PythonSupport`.
"""
