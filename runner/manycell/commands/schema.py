"""`manycell schema`."""

import json

from manycell.commands.invocation import Invocation
from manycell.config.schema import json_schema


def main(call: Invocation) -> None:
    call.console.say(json.dumps(json_schema(), indent=1))
