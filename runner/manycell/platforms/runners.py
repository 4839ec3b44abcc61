"""The kinds of CI runner, and the labels of those that GitHub and GitLab host."""

DEFAULT_RUNNER = "linux"
"""The default runner. It has MinGW and Wine, and can at least report a cell that no other takes."""

RUNNER_KINDS = (
    DEFAULT_RUNNER,
    "linux-arm",
    "windows",
    "macos",
    "macos-intel",
    "gpu",
    "windows-gpu",
)
"""The kinds of runner to which a matrix file can give labels."""

HOSTED_RUNNER_LABELS: dict[str, dict[str, tuple[str, ...]]] = {
    "github": {
        "linux": ("ubuntu-24.04",),
        "linux-arm": ("ubuntu-24.04-arm",),
        "windows": ("windows-2025",),
        "macos": ("macos-15",),
        "macos-intel": ("macos-15-intel",),
    },
    "gitlab": {
        "linux": (),
        "windows": ("saas-windows-medium-amd64",),
    },
}
"""The labels of the runners that are used by default, by CI service and kind of runner."""

PAID_RUNNER_LABELS: dict[str, dict[str, str]] = {"gitlab": {"macos": "saas-macos-medium-m1"}}
"""The labels of the runners that need a paid plan, by CI service and kind of runner.

On a free plan a job would wait for such a runner forever, so the matrix file has to ask for it.
"""


def runs_linux(runner: str) -> bool:
    """Return whether the operating system of this kind of runner is Linux."""
    return runner.startswith(("linux", "gpu"))
