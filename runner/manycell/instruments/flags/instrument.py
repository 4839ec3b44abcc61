"""The instruments that add flags, whatever flags the project's build passes on."""

import json
from dataclasses import dataclass, field

from manycell.driver.orders import Additions
from manycell.instruments.base import Instrument, Preparation, ProvisionedTools, list_maths_library
from manycell.instruments.flags.compiling import FlagOrders


@dataclass(frozen=True)
class ExtraFlags(Instrument):
    """Ends each call of a compiler with some flags."""

    flags: tuple[str, ...]

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        return Preparation(additions=Additions(flags=self.flags, silences_warnings=True))


@dataclass(frozen=True)
class FlagTrial(Instrument):
    """Gives flags to some sources. By default it changes nothing, and only keeps the objects.

    No field is in the repr, so all trials of a cell have one folder, and share its objects.
    """

    flags: tuple[str, ...] = field(default=(), repr=False)
    sources: tuple[str, ...] = field(default=(), repr=False)
    covers_other_commands: bool = field(default=False, repr=False)

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        orders = FlagOrders(list(self.flags), list(self.sources), self.covers_other_commands)
        additions = Additions(
            # Without flags, a build that lacks the library has to fail as it did in the run.
            link_last=list_maths_library(tools) if self.flags else (),
            delegate="manycell.instruments.flags.compiling",
            delegate_option=json.dumps(orders),
        )
        return Preparation(additions=additions)
