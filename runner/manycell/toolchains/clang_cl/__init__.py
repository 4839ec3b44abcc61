"""clang-cl, the clang with MSVC's command line, ABI and macros.

`toolchain` has the compiler. Its headers and libraries are an `Sdk`: Microsoft's from a folder of
the user's (`microsoft_sdk`), or else a `substitute` that is made from open packages.
"""
