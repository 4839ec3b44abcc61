"""Regular expressions that are compiled at their first use. Most runs use few of them."""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(*self._arguments), name))
        return found


def lazy(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _Lazy(pattern, flags))
