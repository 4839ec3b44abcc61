"""The advice that manycell gives for each kind of failure."""

import re

from manycell.axes import COMPILER, CPU, CUDA, LIBC, Cell
from manycell.diagnosis.clang_cl import find_clang_cl_remedy
from manycell.diagnosis.cuda_packages import find_cuda_package
from manycell.model.failures import FailureKind
from manycell.model.results import Stage, Test

FIXED_LAYOUT_ADVICE = (
    "start the container with `--security-opt seccomp=unconfined`, or run "
    "`sysctl vm.mmap_rnd_bits=28` on its host"
)
"""What to do where a sanitizer cannot start with random addresses, and they cannot be fixed."""
GPU_MARKER_ADVICE = (
    "Run the cell on a host with an NVIDIA GPU and its driver, or add one with `gpu: emulated`. "
    "Elsewhere a test is skipped if it has pytest's marker or ctest's label `gpu`, or if its "
    "suite's `gpu` names it."
)
"""What to do about a test that needs a GPU, and has run without one."""

# A literal brace is written twice, since `find_remedy` fills in these placeholders:
#   {subject}      the subject of the failure, such as the name of a header
#   {system}       the cell's C library, or else its operating system
#   {caller}       a clause that says where the failure is, if that is known
#   {export_hint}  how to export a function on the cell's operating system
#   {winsock}      the name of Winsock's library for the cell's linker
REMEDIES = {
    FailureKind.HOST_COMPILER_REFUSED: (
        "This nvcc refuses the host compiler. Name an older one, or write the compiler without a "
        "version and manycell picks one that the toolkit accepts. An older MSVC comes from the "
        "Visual Studio Installer."
    ),
    FailureKind.GLIBC_TOO_NEW: (
        "This compiler's glibc is too new for the CUDA toolkit: CUDA 12 accepts up to 2.40, and "
        "13.0 and 13.1 up to 2.41. Use CUDA 13.2 or later, or write the compiler as gcc or clang "
        "and manycell fetches one with an older glibc."
    ),
    FailureKind.UNKNOWN_SM: (
        "This CUDA toolkit has no such sm target. Set `cuda_architectures` for each toolkit in an "
        "override; `nvcc --list-gpu-code` lists its targets."
    ),
    FailureKind.NO_KERNEL_IMAGE: (
        "The library has no code for this GPU. Add its sm target to `cuda_architectures`."
    ),
    FailureKind.PTX_TOO_NEW: (
        "The driver is older than the CUDA toolkit, and cannot compile its PTX. Add this GPU's sm "
        "target to `cuda_architectures`, or update the driver."
    ),
    FailureKind.NO_GPU: (
        f"CUDA has found no usable driver or GPU, so no kernel has run. {GPU_MARKER_ADVICE}"
    ),
    FailureKind.RANDOM_ADDRESSES: (
        "The sanitizer cannot start with this kernel's random addresses. A cell with the axis "
        "`sanitizer` turns them off, but Docker refuses that `personality` call; there, "
        f"{FIXED_LAYOUT_ADVICE}."
    ),
    FailureKind.DEVICE_FAULT: (
        "A kernel that this test launched has failed. A cell with `sanitizer: memcheck` names its "
        "line."
    ),
    FailureKind.NOT_INSTRUMENTED: (
        "Let the build use $CC and $CXX, and take any -fno-sanitize out of its flags."
    ),
    FailureKind.NO_NVCC: (
        "A cell without CUDA has no nvcc. Give it a `cuda` version, or guard the CUDA parts with "
        "check_language(CUDA)."
    ),
    FailureKind.NO_FORTRAN: "Set `build: {{fortran: true}}`, and the cell gets gfortran.",
    FailureKind.MISSING_TOOL: (
        "This host lacks {subject}. Add its conda-forge package to `build: tools`, or install it."
    ),
    FailureKind.NOT_ON_PATH: (
        "{subject} exists, but not on the PATH of the command that calls it. Name it by its path, "
        "or leave PATH as the cell sets it."
    ),
    FailureKind.UNUSABLE_VALGRIND: (
        "valgrind cannot run this cell's programs, so it is not on the cell's PATH. Run the tests "
        "without it here; a cell with `sanitizer: valgrind` checks them all."
    ),
    FailureKind.FOREIGN_PROGRAM: (
        "This host could not start a program for the target; that says nothing about its code. Put "
        "$MANYCELL_EMULATOR before it. `manycell doctor` says how programs start."
    ),
    FailureKind.NOT_STARTED: (
        "A program did not start, so its code was not tested. Check its path and its libraries. "
        "One that the cell has not linked itself may need $MANYCELL_EMULATOR before it."
    ),
    FailureKind.WRONG_PLATFORM: (
        "A binary is for another width or processor than the cell. Remove a fixed -m32, -m64 or "
        "compiler from the build, or a prebuilt library."
    ),
    FailureKind.WRONG_COMPILER: (
        "The build names a compiler by its path. Let it use $CC, or CMake's own choice, or give "
        "that path a name under `compilers:`."
    ),
    FailureKind.MISSING_DEPENDENCY: (
        "Build {subject} as part of the project, add it to `native_deps`, or link it statically."
    ),
    FailureKind.LOAD_FAILED: (
        "A library, or one that it needs, is not where the loader looks. Use cell.load(), and see "
        "the `binaries` in the results for what each needs."
    ),
    FailureKind.NOT_EXPORTED: (
        '{subject} is not exported. {export_hint}; C++ also needs extern "C".'
    ),
    FailureKind.MISSING_FUNCTION: (
        "{system} has no {subject}{caller}. Guard the call with #if, and give that platform "
        "another way."
    ),
    FailureKind.UNDECLARED: (
        "No header declares {subject} here. Include the one that does, or guard its use with #if "
        "where this platform lacks it."
    ),
    FailureKind.UNDEFINED_SOCKET: "{subject} is in Winsock. Link with {winsock}.",
    FailureKind.NO_SANITIZER_LIBRARY: (
        "The build asks for {subject}, which this cell's compiler lacks. Take -fsanitize out of "
        "the build, and use the axis `sanitizer`, which fetches the libraries."
    ),
    FailureKind.UNDEFINED_PTHREAD: "Link with -pthread; in CMake, with Threads::Threads.",
    FailureKind.UNDEFINED_ATOMIC: (
        "This processor has no such atomic instruction. Link with -latomic."
    ),
    FailureKind.UNDEFINED_SYMBOL: (
        "Nothing that is linked defines {subject}. Add its source or library."
    ),
    FailureKind.MISSING_LIBRARY: (
        "The build has found no {subject} for the cell's target. If the project does not build it, "
        "add its package to `native_deps`, and link with LDFLAGS."
    ),
    FailureKind.FOREIGN_HEADER: (
        "{subject} exists for one processor family only. Guard it with #if, and keep a portable "
        "path."
    ),
    FailureKind.MISSING_HEADER: (
        "This platform has no {subject}. Guard it with #if, or add its package to `native_deps`."
    ),
    FailureKind.UNSEARCHED_HEADER: (
        "The project has {subject}, but the compiler does not search there. Add the folder with "
        "-I, or correct the #include."
    ),
    FailureKind.MISSING_FILE: (
        "The build has found no {subject}. Add the file or the step that makes it, or correct its "
        "path. If it is a library's, add that to `native_deps`."
    ),
    FailureKind.UNKNOWN_FLAG: (
        "This compiler or processor has no {subject}. Give the flag only to some cells, in "
        "`overrides`."
    ),
    FailureKind.NOT_PIC: "Compile with -fPIC; in CMake, set POSITION_INDEPENDENT_CODE.",
    FailureKind.NO_INT128: "32-bit targets and MSVC have no __int128. Test for __SIZEOF_INT128__.",
    FailureKind.ILLEGAL_INSTRUCTION: (
        "The processor lacks {subject}, or at least this instruction of it. Drop -march=native "
        "and any flag that asks for it, or choose such paths at run time."
    ),
    FailureKind.MISALIGNED_ACCESS: (
        "A pointer lacks the alignment that its type needs, as after a cast from `char *`. Copy "
        "such a value with memcpy()."
    ),
    FailureKind.PATH_IN_PATTERN: (
        "A Windows path has backslashes. Pass it through re.escape() before it enters a pattern."
    ),
    FailureKind.OTHER_DRIVE: (
        "On Windows two paths can be on different drives, with no common or relative path. Catch "
        "the ValueError."
    ),
    FailureKind.INTRINSIC_WITHOUT_ARCH: (
        "cl would accept this intrinsic, but clang-cl needs the feature {subject} turned on. Give "
        'the function __attribute__((target("{subject}"))) where __clang__ is defined, or give the '
        "file /arch or -m{subject}."
    ),
    FailureKind.ACCEPTED_BY_CL: (
        "cl would accept this, at most with a warning, and only clang-cl refuses it. Correct the "
        "types, or turn the error off with -Wno-error= and the name in brackets."
    ),
    FailureKind.NOT_IN_WINE: (
        "Windows has {subject}, but Wine does not, so this says nothing about the code. Name the "
        "test in its suite's `skip` for these cells."
    ),
    FailureKind.LONG_OVERFLOW: (
        "A C long has 32 bits on Windows and on 32-bit systems. Use long long or int64_t."
    ),
}


_MISSING_PYTHON_HEADERS = (
    (FailureKind.MISSING_HEADER, "Python.h"),
    (FailureKind.MISSING_LIBRARY, "Python"),
    (FailureKind.MISSING_LIBRARY, "Python3"),
    (FailureKind.MISSING_LIBRARY, "PythonLibs"),
)
_PYTHON_HEADERS_ADVICE = (
    "The build has found no Python with headers. A cell with a pytest suite has one, unless "
    "`interpreter` names a Python without them, and `python3-config --includes` prints their "
    "folder. For the host's Python, install python3-dev or python3-devel."
)

_MISSING_NAME_KINDS = (FailureKind.UNDEFINED_SYMBOL, FailureKind.UNDECLARED)
_PYTHON_API_NAME = re.compile(r"_*(imp_+)?Py[A-Z_]")
_PYTHON_API_ADVICE = (
    "{subject} is named like a part of Python's C API. If this cell's Python lacks it, guard its "
    "use with PY_VERSION_HEX; if it has it, include Python.h and link with that Python."
)
_CUDA_PACKAGE_ADVICE = (
    "{subject} is not in the bare CUDA toolkit, but in the package {package}. Add "
    "`native_deps: {{conda: [{package}]}}` for the cells with CUDA."
)
_ADVICE_BY_WINDOWS_STATUS = {
    "STATUS_STACK_BUFFER_OVERRUN": (
        "Despite its name, this status is how the C runtime of Windows ends a program for abort(), "
        "for an uncaught exception, and for an invalid argument such as a closed descriptor."
    ),
    "STATUS_INVALID_CRUNTIME_PARAMETER": (
        "The C runtime of Windows ends a program for an invalid argument, such as a closed "
        "descriptor, where others return an error. Check the argument before the call."
    ),
}
_OLD_CPU_ADVICE = (
    "The code may use an instruction that this CPU lacks. Drop -march=native and -mavx, or choose "
    "such paths at run time."
)


def find_remedy(record: Stage | Test, cell: Cell) -> str | None:
    """Return the advice for a failed stage or test of a cell, if its kind of failure has any."""
    for_clang_cl = find_clang_cl_remedy(record) if cell[COMPILER].stands_in_for_cl else None
    if for_clang_cl:
        return for_clang_cl
    kind = record.failure.kind
    if kind is FailureKind.CRASH:
        return _ADVICE_BY_WINDOWS_STATUS.get(record.failure.subject.partition(" ")[0])
    if kind not in REMEDIES:
        return None
    # Compilers also emit an illegal instruction on purpose, for a trap.
    if kind is FailureKind.ILLEGAL_INSTRUCTION and not record.failure.missing_extension:
        return _OLD_CPU_ADVICE if cell[CPU] else None
    # The compiler's own guess at a misspelt name is better advice.
    if kind is FailureKind.UNDECLARED and "; did you mean" in record.message:
        return None
    if (kind, record.failure.subject) in _MISSING_PYTHON_HEADERS:
        return _PYTHON_HEADERS_ADVICE
    if kind in _MISSING_NAME_KINDS and _PYTHON_API_NAME.match(record.failure.subject):
        return _PYTHON_API_ADVICE.format(subject=record.failure.subject)
    cuda_package = find_cuda_package(record.failure.subject) if cell[CUDA] else None
    if kind in (FailureKind.MISSING_HEADER, FailureKind.MISSING_LIBRARY) and cuda_package:
        return _CUDA_PACKAGE_ADVICE.format(subject=record.failure.subject, package=cuda_package)
    system = cell.platform.system
    caller = f", which {record.location} calls" if record.location else ""
    return REMEDIES[kind].format(
        subject=record.failure.subject,
        system=cell[LIBC] or system.title,
        caller=caller,
        winsock="ws2_32.lib" if cell[COMPILER].takes_cl_flags else "-lws2_32",
        export_hint=system.missing_export_hint,
    )
