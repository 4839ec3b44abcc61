"""The C types of kern.h. Without them ctypes would cut every pointer and size to an int."""

from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

SIZES = [c_size_t] * 3
CPU = {
    "path": (c_char_p, []),
    "use_path": (c_int, [c_char_p]),
    "axpy": (None, [c_size_t, c_float, c_void_p, c_void_p]),
    "dot": (c_float, [c_size_t, c_void_p, c_void_p]),
    "sum": (c_float, [c_size_t, c_void_p]),
    "isamax": (c_int64, [c_size_t, c_void_p]),
    "gemm": (None, [*SIZES, c_void_p, c_void_p, c_void_p]),
    "threefry": (None, [c_void_p] * 3),
    "uniform": (None, [c_uint64, c_uint64, c_size_t, c_void_p]),
    "tensor_new": (c_void_p, [c_uint32, c_void_p]),
    "tensor_free": (None, [c_void_p]),
    "tensor_rank": (c_uint32, [c_void_p]),
    "tensor_extent": (c_uint64, [c_void_p, c_uint32]),
    "tensor_count": (c_size_t, [c_void_p]),
    "tensor_data": (c_void_p, [c_void_p]),
    "tensor_save": (c_size_t, [c_void_p, c_void_p, c_size_t]),
    "tensor_load": (c_void_p, [c_char_p, c_size_t]),
    "pointer_bits": (c_int, []),
    "byte_order": (c_char_p, []),
    "compiler": (c_char_p, []),
}
CUDA = {
    "runtime_version": (c_int, []),
    "axpy": (c_int, CPU["axpy"][1]),
    "sum": (c_int, [c_size_t, c_void_p, c_void_p]),
    "gemm": (c_int, CPU["gemm"][1]),
}


class Library:
    def __init__(self, loaded, prefix, functions):
        for name, (result, arguments) in functions.items():
            function = getattr(loaded, prefix + name)
            function.restype = result
            function.argtypes = arguments
            setattr(self, name, function)


def floats(values, shift=0):
    """A C array that starts `shift` floats into its memory, and so off a vector's alignment."""
    values = list(values)
    memory = (c_float * (len(values) + shift))(*[0] * shift, *values)
    return (c_float * len(values)).from_buffer(memory, 4 * shift)


def product(m, n, k, a, b):
    """The reference for gemm, in Python's exact integers."""
    return [sum(a[i * k + p] * b[p * n + j] for p in range(k)) for i in range(m) for j in range(n)]
