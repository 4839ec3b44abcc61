"""Adding a call of tracer.c beside each instruction of a module's functions."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from manycell.instruments.tracing import llvm_ir, readers
from manycell.instruments.tracing.llvm_ir import LABEL, NAME, SCALAR, Instruction, Metadata, Operand
from manycell.instruments.tracing.precision import ExtraPrecision
from manycell.instruments.tracing.sites import EXITS, FIELD, OUTPUTS, UNIT_SHIFT, Site, Variable

LONGEST_WITH_TEMPLATES = 120_000
"""In a module of more lines, C++ from outside the project is left as it is, to save time."""
_DECLARATIONS = """
declare hidden void @manycell_note(i64, ptr, ptr, i64, ptr)
declare hidden void @manycell_note_bytes(i64, ptr, ptr, ptr, i64, i64)
@manycell.counts = internal global [{} x i32] zeroinitializer
"""
_CASTS = re.compile(r"trunc|[sz]ext|fp(trunc|ext|to[su]i)|[su]itofp|ptrtoint|inttoptr|bitcast")
_ARITHMETIC = re.compile(r"f?(add|sub|mul)|[suf](div|rem)|shl|[al]shr|and|x?or|fneg")
_CALLEE = re.compile(rf"(.*?)({NAME})\(")
_COPIES = re.compile(r"(llvm\.)?mem(cpy|move|set)(\..*)?")
_SILENT = re.compile(r"llvm\.(dbg|lifetime|assume|stack|va_|experimental|invariant|eh\.).*")
_UNTOUCHABLE = re.compile(r"musttail|llvm\.coro|callbr|indirectbr")


def instrumented(
    text: str, unit: int, is_own: Callable[[str], bool], model: str = ""
) -> tuple[str, list[Site]]:
    module = _Module(lines := text.split("\n"), unit, model)
    out = list[str]()
    body = list[str]()
    for line in lines:
        if not body and not line.startswith("define "):
            out.append(line)
        elif line != "}":
            body.append(line)
        else:
            is_wanted = module.wants(body, is_own, len(lines) < LONGEST_WITH_TEMPLATES)
            out += [*(_Function(module, body).rewritten() if is_wanted else body), line]
            body = []
    return "\n".join(out) + _DECLARATIONS.format(len(module.sites) + 1), module.sites


class _Module:
    def __init__(self, lines: Sequence[str], unit: int, model: str) -> None:
        self.unit = unit
        self.model = model
        self.metadata = Metadata(lines)
        self.sites = list[Site]()
        rest = "\n".join(line for line in lines if line.startswith(("@", "attributes")))
        self.attributes = dict(re.findall(r"(?m)^attributes (#\d+) = \{ (.*) \}", rest))
        self.texts = dict(re.findall(rf'(?m)^({NAME}) = .*constant \[\d+ x i8\] c"(.*?)"', rest))
        self.globals = dict(re.findall(rf"(?m)^({NAME}) = .*!dbg (!\d+)", rest))

    def wants(self, body: list[str], is_own: Callable[[str], bool], with_templates: bool) -> bool:
        """A value is followed through C++'s containers only if those are traced too."""
        found = re.search(r"(#\d+) .*!dbg (!\d+)", body[0])
        if not found or "naked" in self.attributes[found[1]] or any(map(_UNTOUCHABLE.search, body)):
            return False
        # Python's garbage collector calls such a function at other times in each run.
        declared = re.findall(r"#dbg_declare\(ptr \S+, (!\d+)", "".join(body[:40]))
        variables = (self.metadata.variable(node, is_local=True) for node in declared)
        if any(variable and variable.type == "visitproc" for variable in variables):
            return False
        is_template = with_templates and " @_Z" in body[0] and " linkonce_odr " in body[0]
        has_room = len(self.sites) + 8 * len(body) < 1 << UNIT_SHIFT
        return has_room and (is_template or is_own(self.metadata.file(found[2])))


class _Function:
    def __init__(self, module: _Module, lines: list[str]) -> None:
        self._module = module
        self._head = lines[0]
        metadata = module.metadata
        # An `invoke` and a `switch` go on over several lines.
        self._body = re.sub(r"\n(?= {4}[^#]|  \])\s*", " ", "\n".join(lines[1:])).split("\n")
        scope = re.findall(r"!dbg (!\d+)", self._head)[0]
        self._signed = metadata.returns_signed(scope)
        self._name = metadata.fields(scope).get("name", "")
        self._place = metadata.file(scope), int(metadata.fields(scope).get("line", 0)), 0
        declared = re.findall(rf"#dbg_declare\(ptr ({NAME}), (!\d+)", "\n".join(lines))
        self._variables = {name: metadata.variable(node, is_local=True) for name, node in declared}
        self._joins = llvm_ir.blocks_after(self._body)
        self._block = 0
        self._entry = len(module.sites)
        self._precision = ExtraPrecision(module.model, self._body) if module.model else None
        self._is_output = False
        """Whether the arguments that are being noted leave the native code."""
        self._made: dict[str, int] = {}
        self._waiting: dict[str, list[Callable[[], object]]] = {}
        """By block: what is to be noted once its `phi`s are done."""
        self._out = list[str]()
        self._label = ""
        self._count = 0

    def rewritten(self) -> list[str]:
        group = re.findall(r" (#\d+) ", self._head)[0]
        # An inlined function would have no frame of its own, and C's `inline` no definition.
        attributes = self._module.attributes[group].replace("alwaysinline", "")
        head = self._head.replace(f" {group} ", f" {attributes} ")
        head = re.sub(r"available_externally( dso_local| hidden| dllimport)*", "internal", head)
        self._out += [head, *self._body[:1] * bool(LABEL.match(self._body[0]))]
        self._out += ["  %manycell.frame = alloca i8"]
        self._out += self._precision.opening() if self._precision else []
        self._note("enter")
        self._parameters()
        for line in self._body[bool(LABEL.match(self._body[0])) :]:
            self._take(line)
        return self._out

    def _parameters(self) -> None:
        found = _CALLEE.match(self._head)
        text = "\n".join(self._body)
        values = map(llvm_ir.scalar, llvm_ir.split(self._head[found.end() if found else 0 :]))
        homes = dict(reversed(re.findall(rf"(?m)^  store \S+ ({NAME}), ptr ({NAME}),", text)))
        place = self._place
        for number, value in enumerate(values):
            if value and value.text.startswith("%"):
                variable = self._variables.get(homes.get(value.text, ""))
                self._place = (variable.file, variable.line, 0) if variable else place
                site = self._note("param", value, name=str(number), variable=variable)
                self._made[value.text] = site

    def _take(self, line: str) -> None:
        if label := LABEL.match(line):
            self._block = self._block + 1
            self._label = f"%{label[1]}"
        if not (found := llvm_ir.instruction(line)) or found.op in ("alloca", "landingpad"):
            self._out.append(line)
            return
        for note in self._waiting.pop(self._label, ()) if found.op != "phi" else ():
            note()
        place = self._module.metadata.place(found.notes.get("dbg", ""))
        self._place = place if place[1] else (*self._place[:2], -1)
        if found.op in ("call", "invoke"):
            self._call(found, line)
            return
        if found.op in ("ret", "br", "switch"):
            self._leaving(found)
        self._out += self._precision.rewritten(line) if self._precision else [line]
        if found.op in ("load", "store"):
            self._access(found)
        elif found.result:
            self._computed(found)

    def _leaving(self, found: Instruction) -> None:
        value = llvm_ir.scalar(llvm_ir.split(found.body)[0])
        if found.op == "ret":
            self._note("return", value, sources=[value.text] if value else [], signed=self._signed)
        elif value:
            joins = f"{self._joins[self._block]:x}"
            self._note("branch", value, sources=[value.text], joins=joins)

    def _access(self, found: Instruction) -> None:
        first, second = llvm_ir.split(re.sub(r"\A(atomic )?(volatile )?", "", found.body))[:2]
        address = llvm_ir.scalar(re.sub(r" (seq_cst|acquire|release|monotonic)$", "", second))
        value = llvm_ir.scalar(f"{first} {found.result}".strip())
        if not value or not address:
            return
        site = self._note(
            found.op,
            value,
            address.text,
            sources=[] if found.result else [value.text],
            alias=self._module.metadata.alias(found.notes.get("tbaa")),
            variable=self._variable(address.text),
        )
        self._made[found.result] = site

    def _variable(self, address: str) -> Variable | None:
        if node := self._module.globals.get(address):
            return self._module.metadata.variable(node, is_local=False)
        return self._variables.get(address)

    def _computed(self, found: Instruction) -> None:
        op = found.op
        parts = llvm_ir.split(llvm_ir.without_flags(found.body))
        kind = parts[0].partition(" ")[0]
        sources = [part.rpartition(" ")[2] for part in parts]
        if _CASTS.fullmatch(op):
            role = "cast"
            (rest, _, kind) = parts[0].rpartition(" to ")
            sources = [rest.rpartition(" ")[2]]
        elif _ARITHMETIC.fullmatch(op):
            role = "compute"
            op = op + " nsw" * ("nsw" in found.body.split())
        elif op in ("icmp", "fcmp") and re.fullmatch(SCALAR, kind):
            role = "compare"
            kind = "i1"
            op = f"{op} {found.body.split()[0]}"
        elif op == "getelementptr" and parts[1].startswith("ptr ") and "<" not in str(parts[1:]):
            role = "address"
            kind = "ptr"
            sources = sources[1:]
            op = FIELD if parts[0].startswith("%") else op
        elif op == "select" and kind == "i1":
            role = "choice"
            kind = parts[1].partition(" ")[0]
        elif op == "phi":
            role = "choice"
            sources = re.findall(r"\[ (\S+),", found.body)
        else:
            return
        place = self._place

        def note() -> None:
            self._place = place
            value = Operand(kind, found.result)
            self._made[found.result] = self._note(role, value, sources=sources, name=op)

        if re.fullmatch(SCALAR, kind):
            self._waiting.setdefault(self._label, []).append(note) if op == "phi" else note()

    def _call(self, found: Instruction, line: str) -> None:
        callee = _CALLEE.match(found.body)
        name = callee[2][1:].strip('"') if callee and callee[2].startswith("@") else ""
        if not callee or " asm " in f" {callee[1]}" or _SILENT.fullmatch(name):
            self._out.append(line)
            return
        arguments = list(map(llvm_ir.scalar, llvm_ir.split(found.body[callee.end() :])))
        self._is_output = bool(OUTPUTS.fullmatch(name) or EXITS.fullmatch(name))
        inputs = [*self._arguments(arguments), *self._readings(name, arguments)]
        self._is_output = False
        target = arguments[0] if _COPIES.fullmatch(name) and len(arguments) > 2 else None
        if target:
            self._note(
                "copy",
                arguments[2],
                target.text,
                name=name,
                operands=tuple(inputs),
                variable=self._variable(target.text),
            )
        else:
            self._note("call", name=name, operands=tuple(inputs))
        self._out.append(line)
        kind = re.search(rf"(?:^| )({SCALAR}) (?:\(.*\) )?$", callee[1])
        place = self._place

        def note() -> None:
            assert kind
            self._place = place
            value = Operand(kind[1], found.result)
            site = self._note("result", value, name=name, operands=tuple(inputs))
            self._made[found.result] = site

        if kind and found.result and found.op == "call":
            note()
        elif kind and found.result:
            self._waiting.setdefault(re.findall(rf"to label ({NAME})", line)[0], []).append(note)

    def _arguments(self, arguments: Sequence[Operand | None]) -> Iterator[int]:
        for number, value in enumerate(arguments):
            if value:
                variable = self._variable(value.text)
                yield self._note(
                    "argument", value, sources=[value.text], name=str(number), variable=variable
                )

    def _readings(self, name: str, arguments: Sequence[Operand | None]) -> Iterator[int]:
        for reading in readers.of(name, arguments, self._module.texts):
            pointer = arguments[reading.pointer]
            size = "1" if reading.factors else "-1"
            factors = list(filter(None, (arguments[number] for number in reading.factors)))
            assert pointer
            for factor in factors:
                size = self._add(f"mul i64 {size}, {self._as_number(factor)}")
            first = self._site("length", "i64", "", [factor.text for factor in factors], name=name)
            variable = self._variable(pointer.text)
            yield self._site("bytes", "i64", pointer.text, [], name=name, variable=variable)
            rest = f"ptr {pointer.text}, i64 {size}, i64 {int(reading.is_text)}"
            self._out.append(f"  call void @manycell_note_bytes({self._identity(first)}, {rest})")

    def _site(self, role: str, kind: str, address: str, sources: Sequence[str], **more: Any) -> int:
        known = tuple(self._made[name] for name in sources if name in self._made)
        more.setdefault("operands", known)
        pointers = (self._made[address],) if address and address in self._made else ()
        site = Site(role, *self._place, self._name, self._block, self._entry, kind, **more)
        has_constant = any(not name.startswith("%") for name in sources)
        self._module.sites.append(site._replace(pointers=pointers, has_constant=has_constant))
        return len(self._module.sites) - 1

    def _note(
        self,
        role: str,
        value: Operand | None = None,
        address: str = "",
        sources: Sequence[str] = (),
        **more: Any,
    ) -> int:
        site = self._site(role, value.type if value else "", address, sources, **more)
        rest = f"i64 {self._as_number(value) if value else 0}, ptr {address or 'null'}"
        self._out.append(f"  call void @manycell_note({self._identity(site)}, {rest})")
        return site

    def _identity(self, site: int) -> str:
        count = f"getelementptr (i32, ptr @manycell.counts, i32 {site})"
        own = self._module.sites[site]
        is_exit_code = (own.role, own.function) == ("return", "main")
        is_output = is_exit_code or (self._is_output and own.kind != "pointer")
        number = (
            (own.role == "call") << 33 | is_output << 32 | self._module.unit << UNIT_SHIFT | site
        )
        return f"i64 {number}, ptr {count}, ptr %manycell.frame"

    def _add(self, instruction: str) -> str:
        self._count += 1
        self._out.append(f"  %manycell.{self._count} = {instruction}")
        return f"%manycell.{self._count}"

    def _as_number(self, value: Operand) -> str:
        """Each floating-point number is noted as a double."""
        kind, text = value
        if kind == "ptr":
            return self._add(f"ptrtoint ptr {text} to i64")
        if kind.startswith("i"):
            change = "zext" if int(kind[1:]) < 64 else "trunc"
            return text if kind == "i64" else self._add(f"{change} {kind} {text} to i64")
        if kind != "double":
            text = self._add(f"{'fpext' if kind == 'float' else 'fptrunc'} {kind} {text} to double")
        return self._add(f"bitcast double {text} to i64")
