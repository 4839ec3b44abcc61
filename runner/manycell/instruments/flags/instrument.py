"""The instrument that adds flags, whatever flags the project's build passes on."""

from dataclasses import dataclass

from manycell.driver.orders import Additions
from manycell.instruments.base import Instrument, Preparation, ProvisionedTools


@dataclass(frozen=True)
class ExtraFlags(Instrument):
    """Ends each call of a compiler with some flags."""

    flags: tuple[str, ...]
    only_sources: tuple[str, ...] | None = None
    """The sources that get them, as the driver's log names them. By default all do."""

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        additions = Additions(
            flags=self.flags, only_sources=self.only_sources, silences_warnings=True
        )
        return Preparation(additions=additions)
