"""`gpu: emulated`: running CUDA kernels on the processor, from their source.

`toolkit` gives the build a CUDA toolkit that has the real one's headers, and nothing else of it:

- Its nvcc is `nvcc`, which has `compiling` make each object with clang. `translation` turns the
  device code into code for this processor, which calls the functions in device/.
- All its libraries are the one that `library` builds from runtime/. That has CUDA's runtime API,
  runs the kernels, and checks what they do.

The runtime writes what it finds into files. `watch` gives each of those `reports` to its test, and
`verdict` rewrites the test's record. `cross_check` then runs the tests in another order of threads,
with other timing, and with other bytes in new memory.
"""
