"""Runs in the place of a variant's compilers. It runs at each compile, so it imports little."""

import itertools
import json
import os
import re
import sys
import tempfile
from typing import NamedTuple

from manycell.toolchains import command_line

COMPILED = "compiled.jsonl"
SITES = "sites"
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_INPUTS = (*_SOURCES, ".o", ".obj", ".lo", ".a", ".so", ".dll", ".s", ".S", ".def")
_TRIAL = re.compile(r"conftest|/CMake(Tmp|Scratch)/|/CompilerId|meson-private|/share/cmake")
_TO_IR = """-S -emit-llvm -gdwarf-4 -gcolumn-info -O1 -Xclang -disable-llvm-passes -fno-fast-math
-Xclang -disable-lifetime-markers -U__OPTIMIZE__ -U_FORTIFY_SOURCE -D__NO_INLINE__ -ffp-contract=off
-g -fno-lto -fno-sanitize=all -Wno-everything -Qunused-arguments"""
_FROM_IR = ["-O0", "-fno-lto", "-w", "-Qunused-arguments"]


class Orders(NamedTuple):
    work: str
    flags: tuple[str, ...]
    only: tuple[str, ...] | None
    is_traced: bool
    precision: str
    link_with: str


def main(orders: Orders) -> None:
    sys.exit(compile_with(orders, sys.argv[1], command_line.expanded(sys.argv[2:])))


def compile_with(orders: Orders, compiler: str, words: list[str]) -> int:
    sources = [word for word in command_line.plain(words) if word.endswith(_SOURCES)]
    flags = list(orders.flags) if orders.only is None else []
    is_text = bool(command_line.NO_LINK.difference(["-c"]).intersection(words))
    if is_text or any(_TRIAL.search(os.path.abspath(source)) for source in sources):
        return command_line.run([compiler, *words, *flags])
    names = {source: os.path.relpath(source, orders.work) for source in sources}
    with open(os.path.join(orders.work, COMPILED), "a", encoding="utf-8") as log:
        log.writelines(json.dumps([name, words]) + "\n" for name in names.values())
    links = command_line.links(words) and "-r" not in words
    # A flag can bring a warning, which -Werror would make the end of the experiment.
    flags += ["-w"] * bool(sources and orders.flags)
    flags += ["-Xlinker", orders.link_with] if links and orders.link_with else []
    with tempfile.TemporaryDirectory() as folder:
        if orders.is_traced:
            return _traced(orders, compiler, [*words, *flags], sources, folder)
        chosen = [source for source in sources if names[source] in (orders.only or ())]
        if len(chosen) == len(sources) and not links:
            return command_line.run([compiler, *words, *flags, *orders.flags * bool(chosen)])
        for number, source in enumerate(chosen):
            output = ["-o", os.path.join(folder, f"{number}.o")] if links else []
            command = [compiler, *_alone(words, source), *orders.flags, "-w", "-c", *output]
            if code := command_line.run(command):
                return code
            place = words.index(source)
            words = [*words[:place], *output[1:], *words[place + 1 :]]
        return command_line.run([compiler, *words, *flags])


def _alone(words: list[str], source: str) -> list[str]:
    """The options of a command, with one of its inputs and no output."""
    others = {word for word in command_line.plain(words) if word.endswith(_INPUTS)} - {source}
    pairs = zip(["", *words], words, strict=False)
    kept = ((last, word) for last, word in pairs if word not in others or last == "-Xlinker")
    return [word for last, word in kept if "-o" not in (last, word[:2])]


def _traced(
    orders: Orders, compiler: str, words: list[str], sources: list[str], folder: str
) -> int:
    replaced = {}
    for number, source in enumerate(sources):
        stem = os.path.splitext(os.path.basename(source))[0]
        os.mkdir(own := os.path.join(folder, str(number)))
        replaced[source] = file = os.path.join(own, f"{stem}.ll")
        if code := command_line.run(
            [compiler, *_alone(words, source), *_TO_IR.split(), "-o", file]
        ):
            return code
        _instrument(orders, file)
    pairs = zip(["", *words], words, strict=False)
    kept = [replaced.get(w, w) for last, w in pairs if not (sources and "-x" in (last, w[:2]))]
    # lld would refuse a version script that GNU ld takes.
    has_versions = any("version-script" in word for word in words)
    return command_line.run(
        [compiler, *kept, *_FROM_IR, *["-Wl,--undefined-version"] * has_versions]
    )


def _instrument(orders: Orders, file: str) -> None:
    from manycell.instruments.tracing.instrument import instrumented

    def is_own(name: str) -> bool:
        return name.startswith(orders.work) and "site-packages" not in name

    os.makedirs(folder := os.path.join(orders.work, SITES), exist_ok=True)
    for unit in itertools.count(len(os.listdir(folder)) + 1):
        try:
            table = os.open(
                os.path.join(folder, f"{unit}.json"), os.O_CREAT | os.O_EXCL | os.O_WRONLY
            )
            break
        except FileExistsError:
            continue
    with (
        open(file, "r+", encoding="utf-8") as opened,
        open(table, "w", encoding="utf-8") as listing,
    ):
        text, sites = instrumented(opened.read(), unit, is_own, orders.precision)
        json.dump(sites, listing)
        opened.seek(0)
        opened.write(text)
