"""Listing a module's kernels and variables for the runtime, in the structs of device/abi.h."""

from collections.abc import Mapping

from manycell.instruments.gpu_emulation.translation.retargeting import (
    ROOTS,
    RetargetedModule,
    Space,
)
from manycell.instruments.gpu_emulation.translation.spelling import (
    DYNAMIC_SHARED,
    MOST_DYNAMIC_SHARED,
    GlobalVariable,
    define_array,
    define_text,
    find_reachable,
    get_source_name,
    list_references,
    parse_global_variable,
    spell_size,
)

_SHARED_SECTION = "manycell_shared"
"""All __shared__ variables of a binary lie in this section. Each block has a copy of it."""
# An overrun must not land in the next variable. device/abi.h has the same size.
_GAP = "[256 x i8]"
_VARIABLE = "{ ptr, ptr, i64, i64 }"
_KERNEL = "{ ptr, ptr, ptr, i64, i64, ptr, i64 }"
# The priority puts this before the constructor of the host's half.
_REGISTRATION = f"""
${DYNAMIC_SHARED[1:]} = comdat any
{DYNAMIC_SHARED} = linkonce_odr hidden global [{MOST_DYNAMIC_SHARED} x i8] zeroinitializer, \
section "{_SHARED_SECTION}", comdat, align 1024
@__start_{_SHARED_SECTION} = external hidden global i8
@__stop_{_SHARED_SECTION} = external hidden global i8
@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] \
[{{ i32, ptr, ptr }} {{ i32 101, ptr @manycell.register, ptr null }}]
declare void @manycell_register_unit(ptr)
define internal void @manycell.register() nounwind {{
  call void @manycell_register_unit(ptr @manycell.unit)
  ret void
}}
"""


def add_tables(
    lines: list[str], module: RetargetedModule, name: str, architecture: int
) -> list[str]:
    """Return a module that registers itself, under the name that its host's half knows."""
    variables = []
    placed_lines = []
    for line in lines:
        variable = parse_global_variable(line)
        if variable and variable.name in (f"@{ROOTS}", DYNAMIC_SHARED):
            continue
        if (
            variable
            and variable.is_defined
            and not variable.name.startswith(("@llvm.", "@manycell."))
        ):
            variables.append(variable)
        space = module.spaces.get(variable.name) if variable else None
        if variable and (space == Space.SHARED or "externally_initialized" in variable.qualifiers):
            placed_lines.append(_place_variable(variable, is_shared=space == Space.SHARED))
        else:
            placed_lines.append(line)

    unit_fields = [
        "ptr @manycell.name",
        f"i64 {architecture}",
        "ptr @manycell.kernels",
        f"i64 {len(module.kernel_list)}",
        "ptr @manycell.variables",
        f"i64 {len(variables)}",
        f"ptr @__start_{_SHARED_SECTION}",
        f"ptr @__stop_{_SHARED_SECTION}",
        f"ptr {DYNAMIC_SHARED}",
    ]
    unit_type = ", ".join(field.partition(" ")[0] for field in unit_fields)
    return [
        *placed_lines,
        *_list_variables(variables, module.spaces),
        *_list_kernels(lines, module, variables),
        define_text("@manycell.name", name),
        f"@manycell.unit = private constant {{ {unit_type} }} {{ {', '.join(unit_fields)} }}",
        _REGISTRATION,
    ]


def _place_variable(variable: GlobalVariable, *, is_shared: bool) -> str:
    """Return the line for one of the source's variables, with a gap after it."""
    value = "zeroinitializer"
    if not is_shared and variable.value not in (value, "undef"):
        value = f"{{ {variable.type} {variable.value}, {_GAP} zeroinitializer }}"
    parts = [f"{variable.name} = {variable.qualifiers}{{ {variable.type}, {_GAP} }} {value}"]
    if is_shared:
        parts.append(f'section "{_SHARED_SECTION}"')
    parts += [word for word in variable.attributes if word.startswith("comdat")]
    # Sources cast arrays to vectors, and nvcc happens to align them well enough.
    alignments = [int(word[6:]) for word in variable.attributes if word.startswith("align ")]
    return ", ".join([*parts, f"align {max([16, *alignments])}"])


def _list_variables(variables: list[GlobalVariable], spaces: Mapping[str, Space]) -> list[str]:
    lines = []
    entries = []
    for number, variable in enumerate(variables):
        text = f"@manycell.variable.{number}"
        lines.append(define_text(text, get_source_name(variable.name)))
        space = spaces.get(variable.name, Space.CONSTANT)
        size = spell_size(variable.type)
        entries.append(f"{{ ptr {text}, ptr {variable.name}, i64 {size}, i64 {space.value} }}")
    return [*lines, define_array("@manycell.variables", _VARIABLE, entries)]


def _list_kernels(
    module_lines: list[str], module: RetargetedModule, variables: list[GlobalVariable]
) -> list[str]:
    references = list_references(module_lines)
    lines = []
    entries = []
    for number, kernel in enumerate(module.kernel_list):
        reachable = find_reachable(kernel.name, references)
        positions = [
            str(position)
            for position, variable in enumerate(variables)
            if variable.name in reachable and module.spaces.get(variable.name) == Space.SHARED
        ]
        text = f"@manycell.kernel.{number}"
        shared = f"@manycell.shared.{number}"
        lines.append(define_text(text, get_source_name(kernel.name)))
        lines.append(define_array(shared, "i64", positions))
        entries.append(
            f"{{ ptr {text}, ptr {kernel.name}, ptr {kernel.sizes_name}, "
            f"i64 {kernel.parameter_count}, i64 {kernel.most_threads}, "
            f"ptr {shared}, i64 {len(positions)} }}"
        )
    return [*lines, define_array("@manycell.kernels", _KERNEL, entries)]
