"""Settings of the project as a whole, which no override changes."""

from msgspec import Struct, field

from manycell.config.shapes import COUNT, ListOf, Record
from manycell.platforms.runners import RUNNERS


class Ci(Struct, frozen=True):
    runners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    install: tuple[str, ...] = ()
    jobs: int = 4


class Project(Struct, frozen=True):
    history: int = 50
    ci: Ci = Ci()


CI = Record(
    {
        "runners": (
            Record({name: (ListOf(), "The runner's labels or tags.") for name in RUNNERS}),
            "The machines that jobs run on.",
        ),
        "install": (ListOf(), "What pip installs to get manycell, such as a git URL."),
        "jobs": (COUNT, "Among how many jobs each runner's cells are shared at most."),
    }
)
PROJECT = Record(
    {
        "history": (COUNT, "How many runs reports/history keeps."),
        "ci": (CI, "What `manycell ci` needs to know."),
    }
)
