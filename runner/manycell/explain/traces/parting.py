"""Of all the places where two traces part, the one that the failure depends on."""

from collections.abc import Iterable, Iterator

from manycell.explain.traces.alignment import Alignment
from manycell.explain.traces.comparison import Comparison, Use
from manycell.explain.traces.origins import Origin, Origins, Reason
from manycell.explain.traces.symptoms import Symptoms
from manycell.explain.traces.trace import NONE, Trace


def find(comparison: Comparison, again: Trace) -> Origin | None:
    """`again` is a second passing run. What differs in that too is chance, as a time is."""
    origins, symptoms = Origins(comparison), Symptoms(comparison)
    repeated = Alignment(comparison.passing, again).first.other

    def is_chance(origin: Origin) -> bool:
        if origin.reason in (Reason.CUT_POINTER, Reason.UNSET):
            return False
        event = comparison.other[origin.shown.event]
        if comparison.passing.site(event).kind == "pointer":
            return False
        return (
            repeated[event] == NONE
            or again.values[repeated[event]] != comparison.passing.values[event]
        )

    def likeliest(groups: Iterable[list[Use] | Origin]) -> Iterator[Origin]:
        """Of each symptom. A harmless constant lies far from it more often than near."""
        for group in groups:
            found = [group] if isinstance(group, Origin) else origins.behind(group)
            if real := [origin for origin in found if not is_chance(origin)]:
                yield min(
                    real,
                    key=lambda each: (
                        each.reason.rank,
                        each.blamed * (-1 if each.reason.rank else 1),
                    ),
                )

    tiers = (
        lambda: symptoms.of_the_verdict(),
        lambda: [*symptoms.of_results(), *symptoms.in_memory(given=True)],
        lambda: symptoms.in_memory(given=False),
    )
    for tier in tiers:
        if found := min(likeliest(tier()), key=lambda origin: origin.reason.rank, default=None):
            return found
    return None
