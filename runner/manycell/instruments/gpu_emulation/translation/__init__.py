"""Turning the LLVM IR that clang makes for a GPU into IR for this processor.

1. `retargeting` takes out all that is NVIDIA's. It has `kernels` give each kernel one parameter,
   `inline_assembly` turn PTX into C++, `early_returns` mark each `return`, and `subnormals` do
   the work of -ftz.
2. The compiler links that with the functions in ../device, and inlines what it can.
3. `accesses` sends each access to memory through a check. `tables` and `escaping_locals` list the
   kernels and the variables for the runtime. `lacking` defines each function that is missing.

These modules run inside the driver, so they import only the standard library.
"""
