"""Settings of the project as a whole, which no override changes."""

from msgspec import Struct, field

from manycell.matrix.shapes import COUNT, Record


class Ci(Struct, frozen=True):
    runners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    install: tuple[str, ...] = ()
    jobs: int = 0


class Project(Struct, frozen=True):
    history: int = 50
    ci: Ci = Ci()


PROJECT = Record(
    {
        "history": (COUNT, "How many runs reports/history keeps."),
    }
)
