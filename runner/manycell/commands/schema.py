"""`manycell schema`."""

import json

from manycell.commands.invocation import Invocation
from manycell.config.schema import build_json_schema


def main(call: Invocation) -> None:
    call.console.print_out(json.dumps(build_json_schema(), indent=1))
