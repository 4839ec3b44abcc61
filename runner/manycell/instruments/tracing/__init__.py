"""Making a program write down each value that it computes, for `manycell explain`.

`tracer` is the instrument. It has the driver hand each compilation to `compiling`, which gets the
source's LLVM IR from clang and has `rewriter` add a call after each value. tracer.c receives those
calls. All modules but `tracer` run inside the driver, so they import only the standard library.
"""
