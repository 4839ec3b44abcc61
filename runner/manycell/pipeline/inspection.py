"""The stage `inspect`: reading the built binaries, and refusing those that are unfit to test."""

from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.artifacts import binaries
from manycell.builders.base import BuildOutput
from manycell.builders.environment import BuildEnvironment
from manycell.model import events
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Binary, Conclusion
from manycell.pipeline.dependencies import DependencyResolver
from manycell.pipeline.foreign_code import check_built_binaries
from manycell.pipeline.products import Provisioned
from manycell.pipeline.stages import StageContext, StageResult
from manycell.pyenv.virtualenvs import Venv
from manycell.system.errors import find_closest_match
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key, hash_content

Problems = dict[str, Failure]
"""Messages, each with its kind of failure."""
_SHOWN_PROBLEMS = 3


def inspect_binaries(
    provisioned: Provisioned, output: BuildOutput, venv: Venv | None, context: StageContext
) -> StageResult[list[Binary]]:
    """Return the descriptions of a build's binaries. The conclusion says whether they are fit."""
    build = provisioned.build

    def read_binary(file: Path) -> Binary | None:
        return _read_with_cache(file, context.provisioner.store.cache)

    built = {}
    for file in dict.fromkeys(file.resolve() for file in output.files):
        binary = read_binary(file)
        if binary:
            built[file] = binary
    described = list(built.values())
    context.emit(events.CellInfoUpdated(provisioned.plan.id, binaries=described))

    resolver = DependencyResolver(build, built, read_binary, venv, has_wheel=bool(output.wheel))
    problems: Problems = {}
    for file, binary in built.items():
        problems |= _check_platform(file, binary, build) or resolver.resolve(file, binary)
    problems |= _check_exports(described, build)
    # The resolver may have added libraries and links to `lib`, and the tests need those.
    provisioned.copy.save(["lib"])
    if not problems:
        problems = check_built_binaries(provisioned, output)
    if not problems:
        problems = _ask_instruments(provisioned, described, context)
    return StageResult(described, _conclude(problems))


def _read_with_cache(file: Path, cache: Path) -> Binary | None:
    """Return a file's description. Importing lief takes longer than a whole rerun's build."""
    key = compute_key(file.name, hash_content(file), binaries.READER_VERSION)
    answer_file = cache / "derived/inspected" / f"{key}.json"
    with suppress(OSError, msgspec.DecodeError):
        known: Binary | None = msgspec.json.decode(answer_file.read_bytes(), type=Binary | None)
        return known
    binary = binaries.describe_binary(file)
    write_atomic(answer_file, msgspec.json.encode(binary))
    return binary


def _check_platform(file: Path, binary: Binary, build: BuildEnvironment) -> Problems:
    platform = build.platform
    wanted = f"{platform.bits}-bit {platform.arch} {platform.system.binary_format}"
    found = f"{binary.bits}-bit {binary.arch} {binary.format}"
    if found != wanted:
        message = f"{binary.name} is {found}, and the cell is {wanted}"
        return {message: Failure(FailureKind.WRONG_PLATFORM, binary.name)}
    if build.runtime and build.runtime.loader.is_for_another_libc(file):
        message = f"{binary.name} is linked for the host's C library, and not {build.runtime.libc}"
        return {message: Failure(FailureKind.WRONG_COMPILER, binary.name)}
    return {}


def _check_exports(described: list[Binary], build: BuildEnvironment) -> Problems:
    exported = {name for binary in described for name in binary.exports}
    problems = {}
    for name in build.settings.exports:
        if name not in exported:
            similar = find_closest_match(name, exported)
            hint = f" (Did you mean '{similar}'?)" if similar else ""
            problems[f"no library exports {name}{hint}"] = Failure(FailureKind.NOT_EXPORTED, name)
    return problems


def _ask_instruments(
    provisioned: Provisioned, described: list[Binary], context: StageContext
) -> Problems:
    problems: Problems = {}
    for instrument in provisioned.recipe.instruments:
        notes = instrument.inspect_binaries(described)
        if notes.facts:
            context.emit(events.CellInfoUpdated(provisioned.plan.id, facts=notes.facts))
        for warning in notes.warnings:
            context.provisioner.warn(warning)
        problems |= notes.problems
    return problems


def _conclude(problems: Problems) -> Conclusion:
    messages = list(problems)
    if not messages:
        return Conclusion()
    summary = "; ".join(messages[:_SHOWN_PROBLEMS])
    if len(messages) > _SHOWN_PROBLEMS:
        summary += f"; and {len(messages) - _SHOWN_PROBLEMS} more"
    return Conclusion("failed", summary, "\n".join(messages), failure=problems[messages[0]])
