"""`manycell schema` prints the JSON Schema of the matrix file, for editors."""

import json

from manycell.commands.invocation import Invocation
from manycell.config.schema import build_json_schema


def main(invocation: Invocation) -> None:
    """Print the schema."""
    invocation.console.print_out(json.dumps(build_json_schema(), indent=1))
