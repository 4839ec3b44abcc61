"""A mypy plugin that refuses to multiply by a boolean, as in `text * is_wanted`."""

from collections.abc import Callable

from mypy.plugin import MethodContext, Plugin
from mypy.types import Instance, LiteralType, Type, UnionType, get_proper_type

_OPERATORS = (".__mul__", ".__rmul__", ".__imul__")


def _is_boolean(operand: Type) -> bool:
    operand = get_proper_type(operand)
    if isinstance(operand, UnionType):
        return any(map(_is_boolean, operand.items))
    if isinstance(operand, LiteralType):
        return isinstance(operand.value, bool)
    return isinstance(operand, Instance) and operand.type.fullname == "builtins.bool"


def _refuse_booleans(context: MethodContext) -> Type:
    if _is_boolean(context.type) or any(map(_is_boolean, context.arg_types[0])):
        context.api.fail("Multiplying by a boolean hides a choice; use `if`", context.context)
    return context.default_return_type


class PlainCodePlugin(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return _refuse_booleans if fullname.endswith(_OPERATORS) else None


def plugin(version: str) -> type[Plugin]:
    """Return the plugin's class. mypy calls this."""
    return PlainCodePlugin
