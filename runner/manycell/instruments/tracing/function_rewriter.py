"""The walk through one function of LLVM's IR, which puts a probe beside each instruction."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from manycell.instruments import llvm_ir
from manycell.instruments.llvm_ir import NAME, SCALAR_TYPE, Instruction, Operand
from manycell.instruments.tracing import computations, formats, readers
from manycell.instruments.tracing.debug_info import SourcePosition
from manycell.instruments.tracing.precision import ExtraPrecision
from manycell.instruments.tracing.probes import Probe, ProbeWriter
from manycell.instruments.tracing.sites import EXIT_FUNCTIONS, NO_COLUMN, OUTPUT_FUNCTIONS, Variable
from manycell.instruments.tracing.unit import TranslationUnit

# These three match parts of the first line, such as `define i32 @f(i32 %0) #0 !dbg !9 {`.
_DEBUG_NODE = re.compile(r"!dbg (!\d+)")
_ATTRIBUTE_GROUP = re.compile(r" (#\d+) ")
_AVAILABLE_EXTERNALLY = re.compile(r"available_externally( dso_local| hidden| dllimport)*")
# Matches `#dbg_declare(ptr %3, !16`: the address of a variable, and its node.
_VARIABLE_DECLARATION = re.compile(rf"#dbg_declare\(ptr ({NAME}), (!\d+)")
# Matches `%5 = getelementptr inbounds [2 x i8], ptr %3, i64 0, i64 0,`, as for `&array[0]`.
_START_OF_ARRAY = re.compile(
    rf"({NAME}) = getelementptr [a-z ]*\[.*\], ptr ({NAME}), i\d+ 0, i\d+ 0,"
)
# Matches `  store i32 %0, ptr %3,`.
_STORE_OF_NAME = re.compile(rf"  store \S+ (?P<value>{NAME}), ptr (?P<address>{NAME}),")
# These two match the extra words in `atomic volatile i32, ptr %3 seq_cst`.
_ACCESS_FLAGS = re.compile(r"\A(atomic )?(volatile )?")
_ATOMIC_ORDERING = re.compile(r" (seq_cst|acquire|release|monotonic)$")
# Matches what stands just before a callee: its result's type, as `i32 ` or as `i32 (ptr, ...) `.
_RESULT_TYPE = re.compile(rf"(?:^| )({SCALAR_TYPE}) (?:\(.*\) )?$")
# Matches `to label %12`, where an `invoke` goes on if nothing is thrown.
_NORMAL_DESTINATION = re.compile(rf"to label ({NAME})")
# Matches `memcpy` and `llvm.memset.p0.i64`. Their arguments are a target, a source and a length.
_COPY_FUNCTION = re.compile(r"(llvm\.)?mem(cpy|move|set)(\..*)?")
# Matches the intrinsics that compute nothing of the program's, such as `llvm.va_start.p0`.
_BOOKKEEPING_FUNCTION = re.compile(
    r"llvm\.(dbg|lifetime|assume|stack|va_|experimental|invariant|eh\.).*"
)


class _PostponedProbe(NamedTuple):
    """A probe that cannot stand right after its instruction, and where that is in the source."""

    probe: Probe
    position: SourcePosition


class FunctionRewriter:
    """The rewriter of one function. `lines` run from its `define` to before its closing brace."""

    def __init__(self, unit: TranslationUnit, lines: Sequence[str], precision: str) -> None:
        self._unit = unit
        self._header = lines[0]
        self._body = llvm_ir.join_continued_lines(lines[1:])
        # The first block has a label only with -fno-discard-value-names. It is block 0 either way.
        self._entry_label = self._body.pop(0) if llvm_ir.LABEL.match(self._body[0]) else ""
        self._debug_node = _DEBUG_NODE.findall(self._header)[0]
        self._name = unit.debug_info.get_name(self._debug_node)
        self._declaration = unit.debug_info.get_declaration(self._debug_node)
        self._post_dominators = llvm_ir.find_post_dominators(self._body)
        self._precision = ExtraPrecision(precision, self._body) if precision else None
        self._local_variables: dict[str, Variable | None] = {}
        """The variable at each address such as "%3"."""
        for address, node in _VARIABLE_DECLARATION.findall("\n".join(lines)):
            self._local_variables[address] = unit.debug_info.get_variable(node, is_local=True)
        self._array_by_start: dict[str, str] = dict(_START_OF_ARRAY.findall("\n".join(lines)))
        """The address of each array, by that of its first element."""
        self._writer = ProbeWriter(unit, self._name, self._declaration)
        self._label = ""
        """The label of the basic block that is being rewritten."""
        self._postponed: dict[str, list[_PostponedProbe]] = defaultdict(list)
        """For each label, the probes that are to follow the `phi`s at the start of its block."""

    def rewrite(self) -> list[str]:
        """Return the function's lines with probes among them, and add its sites to the unit."""
        writer = self._writer
        writer.lines.append(self._rewrite_header())
        if self._entry_label:
            writer.lines.append(self._entry_label)
        writer.declare_frame()
        if self._precision:
            writer.lines += self._precision.declare_shadows()
        writer.add_probe(Probe("enter"))
        self._probe_parameters()
        for line in self._body:
            self._rewrite_line(line)
        return writer.lines

    def _rewrite_header(self) -> str:
        # An inlined function would have no frame of its own.
        group = _ATTRIBUTE_GROUP.findall(self._header)[0]
        attributes = self._unit.attribute_groups[group].replace("alwaysinline", "")
        header = self._header.replace(f" {group} ", f" {attributes} ")
        # A function with C's `inline` would have no definition unless it is inlined.
        return _AVAILABLE_EXTERNALLY.sub("internal", header)

    def _probe_parameters(self) -> None:
        callee = llvm_ir.CALLEE.match(self._header)
        parameters = llvm_ir.parse_arguments(self._header[callee.end() if callee else 0 :])
        for number, parameter in enumerate(parameters):
            if parameter is None or not parameter.text.startswith("%"):
                continue
            variable = self._find_parameter_variable(parameter)
            if variable:
                self._writer.position = SourcePosition(variable.file, variable.line)
            else:
                self._writer.position = self._declaration
            probe = Probe("param", parameter, name=str(number), variable=variable)
            self._writer.add_defining_probe(probe)

    def _find_parameter_variable(self, parameter: Operand) -> Variable | None:
        """Return the variable that a parameter is first stored in. Only that has its name."""
        for line in self._body:
            store = _STORE_OF_NAME.match(line)
            if store and store["value"] == parameter.text:
                return self._local_variables.get(store["address"])
        return None

    def _find_variable(self, address: str) -> Variable | None:
        return self._unit.find_global_variable(address) or self._local_variables.get(address)

    def _rewrite_line(self, line: str) -> None:
        label = llvm_ir.LABEL.match(line)
        if label:
            self._writer.block += 1
            self._label = f"%{label[1]}"
        instruction = llvm_ir.parse_instruction(line)
        if instruction is None or instruction.opcode in ("alloca", "landingpad"):
            self._writer.lines.append(line)
            return
        if instruction.opcode != "phi":
            self._add_postponed_probes()
        self._move_to(instruction)
        if instruction.opcode in ("call", "invoke"):
            self._rewrite_call(instruction, line)
        elif instruction.opcode in ("ret", "br", "switch"):
            self._probe_jump(instruction)
            self._copy_instruction(line)
        elif instruction.opcode in ("load", "store"):
            self._copy_instruction(line)
            self._probe_access(instruction)
        else:
            self._copy_instruction(line)
            self._probe_computation(instruction)

    def _move_to(self, instruction: Instruction) -> None:
        """Make an instruction's place in the source that of the next probes."""
        position = self._unit.debug_info.get_position(instruction.metadata.get("dbg", ""))
        if position.line:
            self._writer.position = position
        else:
            self._writer.position = self._writer.position._replace(column=NO_COLUMN)

    def _copy_instruction(self, line: str) -> None:
        if self._precision:
            self._writer.lines += self._precision.rewrite_instruction(line)
        else:
            self._writer.lines.append(line)

    def _postpone_probe(self, probe: Probe, label: str) -> None:
        self._postponed[label].append(_PostponedProbe(probe, self._writer.position))

    def _add_postponed_probes(self) -> None:
        for postponed in self._postponed.pop(self._label, []):
            self._writer.position = postponed.position
            self._writer.add_defining_probe(postponed.probe)

    def _probe_jump(self, instruction: Instruction) -> None:
        """Record the value of a `ret`, or the condition of a `br` or a `switch` that has one."""
        value = llvm_ir.parse_scalar(llvm_ir.split_operands(instruction.body)[0])
        inputs = [value.text] if value else []
        if instruction.opcode == "ret":
            signed = self._unit.debug_info.list_signs_in_signature(self._debug_node)[0]
            is_exit_code = self._name == "main"
            probe = Probe("return", value, inputs=inputs, signed=signed, is_output=is_exit_code)
            self._writer.add_probe(probe)
        elif value:
            mask = self._post_dominators[self._writer.block]
            probe = Probe("branch", value, inputs=inputs, post_dominators=f"{mask:x}")
            self._writer.add_probe(probe)

    def _probe_access(self, instruction: Instruction) -> None:
        """Record the value of `%6 = load i32, ptr %3` or of `store i32 %6, ptr %5`."""
        is_load = instruction.opcode == "load"
        operands = llvm_ir.split_operands(_ACCESS_FLAGS.sub("", instruction.body))
        typed_value = f"{operands[0]} {instruction.result}" if is_load else operands[0]
        value = llvm_ir.parse_scalar(typed_value)
        address = llvm_ir.parse_scalar(_ATOMIC_ORDERING.sub("", operands[1]))
        if value is None or address is None:
            return
        probe = Probe(
            "load" if is_load else "store",
            value,
            address=address.text,
            inputs=[] if is_load else [value.text],
            alias_type=self._unit.debug_info.get_alias_type(instruction.metadata.get("tbaa", "")),
            variable=self._find_variable(address.text),
        )
        if is_load:
            self._writer.add_defining_probe(probe)
        else:
            self._writer.add_probe(probe)

    def _probe_computation(self, instruction: Instruction) -> None:
        probe = computations.plan_probe(instruction)
        if probe is None:
            return
        if instruction.opcode == "phi":
            # Nothing else may stand between the `phi`s of a block.
            self._postpone_probe(probe, self._label)
        else:
            self._writer.add_defining_probe(probe)

    def _rewrite_call(self, instruction: Instruction, line: str) -> None:
        """Record the arguments and the call before the instruction, and the result after it."""
        callee = llvm_ir.CALLEE.match(instruction.body)
        if callee is None or not _is_real_call(callee):
            self._writer.lines.append(line)
            return
        function = _get_function_name(callee)
        arguments = llvm_ir.parse_arguments(instruction.body[callee.end() :])
        argument_sites = self._probe_arguments(function, arguments)
        self._probe_call(function, arguments, argument_sites)
        self._writer.lines.append(line)

        result_type = _RESULT_TYPE.search(callee["prefix"])
        if not result_type or not instruction.result:
            return
        result = Operand(result_type[1], instruction.result)
        probe = Probe("result", result, name=function, argument_sites=argument_sites)
        if instruction.opcode == "invoke":
            # An `invoke` ends its block, so its result can only be recorded in the next.
            self._postpone_probe(probe, _NORMAL_DESTINATION.findall(line)[0])
        else:
            self._writer.add_defining_probe(probe)

    def _probe_arguments(
        self, function: str, arguments: Sequence[Operand | None]
    ) -> tuple[int, ...]:
        """Record a call's arguments and the memory that it will read, and return those sites."""
        is_output = bool(OUTPUT_FUNCTIONS.fullmatch(function) or EXIT_FUNCTIONS.fullmatch(function))
        scalars = {number: argument for number, argument in enumerate(arguments) if argument}
        format_units = formats.find_format_units(function, arguments, self._unit.strings)
        signs = dict(enumerate(self._unit.list_parameter_signs(function)))
        sites = []
        for number, argument in scalars.items():
            value = argument
            unit = format_units.get(number)
            if unit and unit.integer and argument.type.startswith("i"):
                # The function reads what its format names, whatever it is given.
                bits = self._unit.bits_by_width[unit.integer.width]
                value = self._writer.resize_integer(argument, bits)
                signs[number] = unit.integer.signed
            pointed_at = self._array_by_start.get(argument.text, argument.text)
            probe = Probe(
                "argument",
                value,
                signed=signs.get(number),
                inputs=[argument.text],
                name=str(number),
                variable=self._find_variable(pointed_at),
                is_output=is_output and argument.type != "ptr",
            )
            sites.append(self._writer.add_probe(probe))
        for read in readers.find_buffer_reads(function, arguments, format_units):
            address = scalars[read.pointer].text
            probe = Probe(
                "bytes",
                address=address,
                name=function,
                variable=self._find_variable(address),
                is_output=is_output,
            )
            size_factors = [scalars[number] for number in read.size_factors]
            sites.append(
                self._writer.add_bytes_probe(probe, size_factors, is_string=read.is_string)
            )
        return tuple(sites)

    def _probe_call(
        self, function: str, arguments: Sequence[Operand | None], argument_sites: tuple[int, ...]
    ) -> None:
        """Record that a call begins. A memcpy and the like is recorded as a write instead."""
        is_copy = _COPY_FUNCTION.fullmatch(function) and len(arguments) >= 3
        target = arguments[0]
        if not is_copy or target is None:
            self._writer.add_probe(Probe("call", name=function, argument_sites=argument_sites))
            return
        length = arguments[2]
        probe = Probe(
            "copy",
            length,
            address=target.text,
            name=function,
            argument_sites=argument_sites,
            variable=self._find_variable(target.text),
        )
        self._writer.add_probe(probe)


def _get_function_name(callee: re.Match[str]) -> str:
    """Return the name of the function that is called, or nothing for a call through a pointer."""
    if not callee["name"].startswith("@"):
        return ""
    return callee["name"].removeprefix("@").strip('"')


def _is_real_call(callee: re.Match[str]) -> bool:
    """Return whether a call is neither inline assembly nor the compiler's bookkeeping."""
    is_assembly = " asm " in f" {callee['prefix']}"
    return not is_assembly and not _BOOKKEEPING_FUNCTION.fullmatch(_get_function_name(callee))
