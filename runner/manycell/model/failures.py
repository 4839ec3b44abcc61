"""The known kinds of failure of a test or a stage.

Code that reacts to a failure, such as a remedy, goes by its kind and never by its message.
"""

from enum import StrEnum, auto

from msgspec import Struct

from manycell.system.errors import StageError


class FailureKind(StrEnum):
    """The way in which a test or a stage has failed.

    results.json stores the names in lower case, so a member cannot be renamed or removed.
    `diagnosis.symptoms` recognises the kinds in the output of other programs, and
    `diagnosis.remedies` has the advice for them.
    """

    OTHER = auto()
    """None of the kinds below, such as a failed assertion. A record that passed has it too."""
    CRASH = auto()
    """The process died. The subject is the signal or the Windows status."""
    COMPILE_ERROR = auto()
    """A compiler's error that has no kind of its own."""
    LINK_ERROR = auto()
    """A linker's error that has no kind of its own."""
    CONFIGURE_ERROR = auto()
    """An error of the build system's configuration that has no kind of its own."""
    DISAGREEMENT = auto()
    """A value given to `cell.agree` differs from those of other cells. The subject is its name."""
    HOST_COMPILER_REFUSED = auto()
    """nvcc does not accept this version of the host compiler."""
    GLIBC_TOO_NEW = auto()
    """The headers of glibc clash with those of an older CUDA toolkit."""
    UNKNOWN_SM = auto()
    """The CUDA toolkit cannot compile for an sm target. The subject is the target's number."""
    NO_KERNEL_IMAGE = auto()
    """A library has no code for the GPU that it runs on."""
    PTX_TOO_NEW = auto()
    """The GPU's driver is too old to compile the toolkit's PTX."""
    NO_NVCC = auto()
    """The build wants nvcc in a cell without CUDA."""
    NO_FORTRAN = auto()
    """The build wants a Fortran compiler in a cell that has none."""
    MISSING_TOOL = auto()
    """The host lacks a program, the subject."""
    NOT_ON_PATH = auto()
    """A program, the subject, is on the host or in the project, and was not found all the same."""
    UNUSABLE_VALGRIND = auto()
    """A command has called valgrind in a cell whose programs the host's valgrind cannot run."""
    FOREIGN_PROGRAM = auto()
    """A program for the target was started on the host without its emulator."""
    NOT_STARTED = auto()
    """A program could not start, since it, its loader or one of its libraries was not found."""
    WRONG_PLATFORM = auto()
    """A binary is for another bitness or processor than the cell."""
    WRONG_COMPILER = auto()
    """The build has used another compiler than the cell's."""
    NOT_THE_CELLS = auto()
    """No longer given. It is found only in results that release 0.2.0 has stored."""
    MISSING_DEPENDENCY = auto()
    """A built binary needs a shared library, the subject, that the loader will not find."""
    LOAD_FAILED = auto()
    """A test could not load a shared library."""
    NOT_EXPORTED = auto()
    """No library exports a function, the subject."""
    UNDEFINED_PTHREAD = auto()
    """The linker did not find a function of POSIX threads."""
    UNDEFINED_ATOMIC = auto()
    """The linker did not find a function of libatomic."""
    UNDEFINED_SYMBOL = auto()
    """The linker or the loader did not find some other symbol, the subject."""
    MISSING_LIBRARY = auto()
    """The linker or CMake did not find a library, the subject."""
    FOREIGN_HEADER = auto()
    """The code includes a header of another processor family, such as immintrin.h on Arm."""
    MISSING_HEADER = auto()
    """The compiler did not find some other header, the subject."""
    UNSEARCHED_HEADER = auto()
    """The compiler did not find a header of the project's own, the subject."""
    MISSING_FILE = auto()
    """The build did not find some other file that it needs, the subject."""
    UNKNOWN_FLAG = auto()
    """The compiler does not know an option, the subject."""
    NOT_PIC = auto()
    """Code that is not position-independent was linked where it has to be."""
    NO_INT128 = auto()
    """The code uses __int128 on a target that lacks it."""
    ILLEGAL_INSTRUCTION = auto()
    """The process died of an instruction that the CPU lacks, or of a trap.

    The subject is the instruction's extension, such as "AVX-512", or else the signal.
    """
    MISALIGNED_ACCESS = auto()
    """The process died of an address that lacks the alignment of its type."""
    PATH_IN_PATTERN = auto()
    """A regular expression has a bad escape, as it does if a Windows path is put in it."""
    OTHER_DRIVE = auto()
    """Python was asked to relate two Windows paths that are on different drives."""
    LONG_OVERFLOW = auto()
    """A Python int does not fit in a C long."""
    SANITIZER = auto()
    """A sanitizer has reported an error. The subject is the sort of error."""
    NOT_INSTRUMENTED = auto()
    """No binary was built with one of the cell's sanitizers, the subject."""
    DEVICE_FAULT = auto()
    """Work on the GPU has ended in an error. The subject is the error's number."""
    MISSING_FUNCTION = auto()
    """The target's C library lacks a function, the subject, that the host's glibc has."""
    UNDECLARED = auto()
    """The code uses a name, the subject, that no header declares."""
    UNDEFINED_SOCKET = auto()
    """The linker did not find a function of Winsock, the subject."""
    NO_SANITIZER_LIBRARY = auto()
    """The build asks for a sanitizer, the subject, whose library the compiler lacks."""
    WRONG_WIDTH = auto()
    """The compiler objects to the size of a type, as in a cast of a pointer to a smaller int."""
    ENVIRONMENT = auto()
    """A file, a permission, a module or a system call is missing. No value was computed wrongly."""
    LEFT_OUT = auto()
    """A file of the user's, the subject, was needed and is not in the cell's copy."""
    NO_GPU = auto()
    """CUDA has found no driver, one that is too old, or no device."""
    RANDOM_ADDRESSES = auto()
    """A sanitizer could not start, since the kernel has put a library where it needs its memory."""
    KERNEL_FAULT = auto()
    """The GPU emulator has found a fault. The subject is the sort of fault, such as "race"."""
    INTRINSIC_WITHOUT_ARCH = auto()
    """clang-cl refuses an intrinsic, since no flag has turned on its feature, the subject."""
    ACCEPTED_BY_CL = auto()
    """clang-cl refuses some other code or flag, of which cl would at most warn."""
    NOT_IN_WINE = auto()
    """A program has called a function of Windows, the subject, that Wine does not implement."""

    @classmethod
    def _missing_(cls, value: object) -> "FailureKind":
        """Read an unknown kind as OTHER, so that the results of a later release still open."""
        return cls.OTHER


class Failure(Struct, frozen=True, omit_defaults=True):
    """How a test or a stage has failed, as results.json stores it."""

    kind: FailureKind
    subject: str = ""
    """The symbol, file, flag or signal that the failure concerns, if there is one."""

    @property
    def missing_extension(self) -> str | None:
        """The extension, such as "AVX-512", of an instruction that the processor has refused."""
        is_signal = self.subject.startswith(("SIG", "STATUS_"))
        if self.kind is FailureKind.ILLEGAL_INSTRUCTION and self.subject and not is_signal:
            return self.subject
        return None


UNCLASSIFIED = Failure(kind=FailureKind.OTHER)
"""The `failure` of a record that has not failed, or has failed in no known way."""

NOT_STARTED_KINDS = (
    FailureKind.FOREIGN_PROGRAM,
    FailureKind.NOT_STARTED,
    FailureKind.MISSING_TOOL,
    FailureKind.NOT_ON_PATH,
    FailureKind.UNUSABLE_VALGRIND,
    FailureKind.NO_GPU,
    FailureKind.RANDOM_ADDRESSES,
    FailureKind.NOT_IN_WINE,
)
"""The kinds in which a program or a kernel did not start, which says nothing about its code."""

WRONG_VALUE_KINDS = (
    FailureKind.OTHER,
    FailureKind.CRASH,
    FailureKind.DISAGREEMENT,
    FailureKind.SANITIZER,
    FailureKind.LONG_OVERFLOW,
    FailureKind.WRONG_WIDTH,
)
"""The kinds in which a test may have failed because its code has computed a wrong value."""


class DiagnosedError(StageError):
    """An error that fails a stage, raised by code that knows the kind of failure."""

    def __init__(
        self, message: str, failure: Failure, output: str = "", location: str = ""
    ) -> None:
        super().__init__(message, output, location)
        self.failure = failure


def get_failure(error: StageError) -> Failure:
    """Return the failure that an error stands for, as far as it is known."""
    if isinstance(error, DiagnosedError):
        return error.failure
    return UNCLASSIFIED
