"""What went wrong, as data. Remedies key on this, and never on a message."""

from enum import StrEnum, auto

from msgspec import Struct

from manycell.system.errors import StageError


class Kind(StrEnum):
    """The names are stored in results.json."""

    OTHER = auto()
    CRASH = auto()
    COMPILE_ERROR = auto()
    LINK_ERROR = auto()
    CONFIGURE_ERROR = auto()
    DISAGREEMENT = auto()
    HOST_COMPILER_REFUSED = auto()
    GLIBC_TOO_NEW = auto()
    UNKNOWN_SM = auto()
    NO_KERNEL_IMAGE = auto()
    PTX_TOO_NEW = auto()
    NO_NVCC = auto()
    NO_FORTRAN = auto()
    MISSING_TOOL = auto()
    FOREIGN_PROGRAM = auto()
    NOT_STARTED = auto()
    WRONG_PLATFORM = auto()
    WRONG_COMPILER = auto()
    NOT_THE_CELLS = auto()
    """Only in results that release 0.2.0 has stored."""
    MISSING_DEPENDENCY = auto()
    LOAD_FAILED = auto()
    NOT_EXPORTED = auto()
    UNDEFINED_PTHREAD = auto()
    UNDEFINED_ATOMIC = auto()
    UNDEFINED_SYMBOL = auto()
    MISSING_LIBRARY = auto()
    FOREIGN_HEADER = auto()
    MISSING_HEADER = auto()
    UNKNOWN_FLAG = auto()
    NOT_PIC = auto()
    NO_INT128 = auto()
    ILLEGAL_INSTRUCTION = auto()
    PATH_IN_PATTERN = auto()
    OTHER_DRIVE = auto()
    LONG_OVERFLOW = auto()
    SANITIZER = auto()
    NOT_INSTRUMENTED = auto()
    DEVICE_FAULT = auto()
    MISSING_FUNCTION = auto()
    UNDECLARED = auto()
    UNDEFINED_SOCKET = auto()
    NO_SANITIZER_LIBRARY = auto()
    WRONG_WIDTH = auto()
    ENVIRONMENT = auto()
    LEFT_OUT = auto()

    @classmethod
    def _missing_(cls, value: object) -> "Kind":
        """A later release may have more kinds."""
        return cls.OTHER


class Failure(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    subject: str = ""
    """The symbol, file, flag or signal that it concerns."""


class DiagnosedError(StageError):
    """A step of one cell failed, and the code that noticed knows the kind of failure."""

    def __init__(
        self, message: str, failure: Failure, output: str = "", location: str = ""
    ) -> None:
        super().__init__(message, output, location)
        self.failure = failure


def get_failure(error: StageError) -> Failure:
    """Return the kind of failure that an error stands for, as far as it is known."""
    return error.failure if isinstance(error, DiagnosedError) else UNCLASSIFIED


UNCLASSIFIED = Failure(Kind.OTHER)
NEVER_RAN = Kind.FOREIGN_PROGRAM, Kind.NOT_STARTED
"""Such a failure says nothing about the code."""
WRONG_VALUE_KINDS = (
    *(Kind.OTHER, Kind.CRASH, Kind.DISAGREEMENT, Kind.SANITIZER),
    *(Kind.LONG_OVERFLOW, Kind.WRONG_WIDTH),
)
"""A test that fails in one of these ways may have computed a wrong value."""
