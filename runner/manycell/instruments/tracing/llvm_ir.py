"""Reading the text of LLVM's IR, as clang writes it before any optimisation."""

import os
import re
from collections.abc import Sequence
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

from manycell.instruments.tracing.sites import BYTE_POINTER, Variable

SCALAR = r"(?:i\d+|ptr|float|double|x86_fp80|fp128|ppc_fp128)"
NAME = r'[%@](?:"[^"]*"|[\w.$-]+)'
_TYPED = re.compile(
    rf"({SCALAR}) (?!addrspace)(?:.*? )??"
    rf"((?:getelementptr|inttoptr|ptrtoint|trunc|add|sub|xor) [\w ]*\(.*\)|{NAME}|\S+)"
)
_INSTRUCTION = re.compile(rf"  (?:({NAME}) = )?(?:(?:no)?tail )?(\w+) ?(.*?)((?:, !\S+ !\d+)*)")
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
LABEL = re.compile(r'("[^"]*"|[\w.$-]+):')


class Operand(NamedTuple):
    type: str
    text: str


class Instruction(NamedTuple):
    result: str
    op: str
    body: str
    notes: dict[str, str]
    """Its metadata, such as {"dbg": "!12"}."""


def instruction(line: str) -> Instruction | None:
    if not (found := _INSTRUCTION.fullmatch(line)):
        return None
    notes = dict(re.findall(r"!(\S+) (!\d+)", found[4]))
    return Instruction(found[1] or "", found[2], found[3], notes)


def split(text: str) -> list[str]:
    """At the commas outside any bracket, up to a bracket that was not opened."""
    parts = []
    start = 0
    depth = 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if depth < 0:
            text = text[: mark.start()]
            break
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()]


def scalar(text: str) -> Operand | None:
    """None for a vector or a struct."""
    found = _TYPED.fullmatch(text)
    return Operand(found[1], found[2]) if found else None


def without_flags(body: str) -> str:
    return re.sub(r"\A(?:(?!ptr |float |double )[a-z]+ )*", "", body)


def blocks_after(body: Sequence[str]) -> list[int]:
    """For each block, a bit for each other that every way to a `ret` leads through."""
    numbers = {}
    targets = [list[str]()]
    returns = set[int]()
    for line in body:
        if label := LABEL.match(line):
            numbers[f"%{label[1]}"] = len(targets)
            targets.append([])
        elif line.startswith("  ret "):
            returns.add(len(targets) - 1)
        else:
            targets[-1] += re.findall(rf"(?<!unwind )label ({NAME})", line)
    every = (1 << len(targets)) - 1
    after = [0 if number in returns else every for number in range(len(targets))]
    successors = [[numbers[name] for name in names if name in numbers] for names in targets]
    while True:
        before = after.copy()
        for number in reversed(range(len(targets))):
            if successors[number]:
                after[number] = reduce(and_, (after[n] | 1 << n for n in successors[number]))
        if after == before:
            return after


class Metadata:
    def __init__(self, lines: Sequence[str]) -> None:
        self._nodes = dict(line.split(" = ", 1) for line in lines if line.startswith("!"))
        self.fields = cache(self._fields)
        self.file = cache(self._file)

    def _fields(self, node: str) -> dict[str, str]:
        return {key: _plain(text) for key, text in _FIELD.findall(self._nodes.get(node, ""))}

    def _file(self, scope: str) -> str:
        names = self.fields(self.fields(scope).get("file", ""))
        return os.path.normpath(os.path.join(names.get("directory", ""), names.get("filename", "")))

    def place(self, node: str) -> tuple[str, int, int]:
        own = self.fields(node)
        return self.file(own.get("scope", "")), int(own.get("line", 0)), int(own.get("column", 0))

    def alias(self, tag: str | None) -> str:
        """Empty for an access that may alias any other."""
        parts = re.findall(r"!\d+", self._nodes.get(tag or "", ""))
        found = re.search(r'"(.*)"', self._nodes.get(parts[1], "")) if parts[1:] else None
        return found[1] if found and found[1] != "omnipotent char" else ""

    def variable(self, node: str, *, is_local: bool) -> Variable | None:
        node = self.fields(node).get("var", node)
        if "name" not in (own := self.fields(node)):
            return None
        name, kind = self._resolved(own.get("type", ""))
        if kind.get("tag") == "DW_TAG_pointer_type":
            is_of_bytes = self._resolved(kind.get("baseType", ""))[1].get("size") == "8"
            name = BYTE_POINTER if is_of_bytes else name
        size = int(kind.get("size", 0))
        line = int(own.get("line", 0))
        about = size if "encoding" in kind else 0, size // 8, _is_signed(kind)
        return Variable(own["name"], self.file(node), line, name, *about, is_local)

    def returns_signed(self, function: str) -> bool | None:
        types = self.fields(self.fields(function).get("type", "")).get("types", "")
        first = re.match(r"!\{(!\d+)", self._nodes.get(types, ""))
        return _is_signed(self._resolved(first[1])[1]) if first else None

    def _resolved(self, node: str) -> tuple[str, dict[str, str]]:
        """A type's name as it was written, and the type behind its typedefs."""
        kind = self.fields(node)
        names = []
        while re.search("typedef|const|volatile|enum", kind.get("tag", "")):
            names.append(kind.get("name", ""))
            kind = self.fields(kind.get("baseType", ""))
        return next(filter(None, names), kind.get("name", "")), kind


def _is_signed(kind: dict[str, str]) -> bool | None:
    encoding = kind.get("encoding", "")
    return "_signed" in encoding if "signed" in encoding else None


def _plain(text: str) -> str:
    """Each byte outside ASCII stands as a backslash and two digits."""
    if not text.startswith('"'):
        return text
    data = re.sub(rb"\\(\w\w)", lambda found: bytes.fromhex(found[1].decode()), text[1:-1].encode())
    return os.fsdecode(data)
