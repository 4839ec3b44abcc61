"""Sorting the flags of a compiler by where the driver must put them in a build's command."""

import re
from collections.abc import Sequence

from manycell.driver.command_line import pair_with_previous
from manycell.driver.orders import SortedFlags

# The next word is their value, even if it starts with a dash.
_FORWARDING_OPTION = re.compile(r"-X\w+|-mllvm|--\w+-options")
_SILENCER = re.compile(r"-w|-Wno-.*")
_WARNING = re.compile(r"-W(?![lap],).*|-?-pedantic(-errors)?")
# A shared library needs the -fPIC that the build gives it, whatever programs are to get.
_POSITION_INDEPENDENCE = re.compile(r"-f(no-)?(pic|PIC|pie|PIE)")
_FOR_LATER_LIBRARIES = re.compile(r"-Wl,--(no-)?as-needed")
_NEEDED_IN_LINKS = re.compile(r"--coverage|-pg|-pthread|-f(no-)?(openmp|sanitize=|profile-|lto).*")
_DECIDING = re.compile(r"-(O|f(?!plugin|ramework|pass-plugin)|m(?!llvm)|g|std=|D|U).*|-ansi")
_CL_SILENCER = re.compile(r"[-/](w|wd\d+|WX-)|-Wno-.*")
_CL_WARNING = re.compile(r"[-/](W[0-4X]|Wall|w[1-4e]\d+)|-W(?!no-|X-)[^,]+")


def sort_flags(words: Sequence[str]) -> SortedFlags:
    """Return the flags in their groups, each of which keeps their order."""
    warnings: list[str] = []
    silencers: list[str] = []
    defaults: list[str] = []
    deciding: list[str] = []
    once = []
    for flag in join_values_to_options(words):
        option = flag[0]
        if _SILENCER.fullmatch(option):
            silencers += flag
        elif _WARNING.fullmatch(option):
            warnings += flag
            # Silencers come last, and must not undo a warning that was asked for after them.
            opposite = "-Wno-" + option.removeprefix("-W")
            silencers = [silencer for silencer in silencers if silencer != opposite]
        elif _POSITION_INDEPENDENCE.fullmatch(option):
            defaults += flag
        elif option.startswith("-D"):
            # A project's own value for the macro would otherwise cause a warning.
            name = re.split("[=(]", "".join(flag).removeprefix("-D"))[0]
            deciding += [f"-U{name}", *flag]
        elif _DECIDING.fullmatch(option):
            deciding += flag
        else:
            once.append(tuple(flag))
            if _FOR_LATER_LIBRARIES.fullmatch(option):
                defaults += flag
    return SortedFlags(
        warnings=tuple(warnings),
        silencers=tuple(silencers),
        defaults=tuple(defaults),
        deciding=tuple(deciding),
        once=tuple(once),
    )


def drop_warning_flags(words: Sequence[str]) -> list[str]:
    """Return flags without those that turn a warning on or off."""
    kept = []
    for flag in join_values_to_options(words):
        if not _WARNING.fullmatch(flag[0]) and not _SILENCER.fullmatch(flag[0]):
            kept += flag
    return kept


def select_flags_for_links(words: Sequence[str]) -> list[str]:
    """Return the compiler flags whose objects do not link without them."""
    flags = join_values_to_options(words)
    return [flag[0] for flag in flags if _NEEDED_IN_LINKS.fullmatch(flag[0])]


def join_values_to_options(words: Sequence[str]) -> list[list[str]]:
    """Return each option with the words that belong to it, such as `-include` and `config.h`."""
    flags: list[list[str]] = []
    for word in words:
        awaits_value = flags and len(flags[-1]) == 1 and _FORWARDING_OPTION.fullmatch(flags[-1][0])
        # Only an option of one word, such as -D, has a separate value. Any other word is a file.
        may_be_value = flags and len(flags[-1]) == 1 and _may_have_value(flags[-1][0])
        if awaits_value or (may_be_value and not word.startswith("-")):
            flags[-1].append(word)
        else:
            flags.append([word])
    return flags


def _may_have_value(option: str) -> bool:
    if option in ("-D", "-U"):
        return True
    kinds = (_SILENCER, _WARNING, _POSITION_INDEPENDENCE, _DECIDING)
    return option.startswith("-") and not any(kind.fullmatch(option) for kind in kinds)


def sort_cl_flags(words: Sequence[str]) -> SortedFlags:
    """Return flags of cl in their groups. It takes any flag twice."""
    warnings: list[str] = []
    silencers: list[str] = []
    deciding: list[str] = []
    for previous, word in pair_with_previous(list(words)):
        if _FORWARDING_OPTION.fullmatch(previous):
            deciding.append(word)
        elif _CL_SILENCER.fullmatch(word):
            silencers.append(word)
        elif _CL_WARNING.fullmatch(word):
            warnings.append(word)
        else:
            deciding.append(word)
    return SortedFlags(
        warnings=tuple(warnings), silencers=tuple(silencers), deciding=tuple(deciding)
    )


def drop_cl_warning_flags(words: Sequence[str]) -> list[str]:
    """Return flags of cl without those that turn a warning on or off."""
    return list(sort_cl_flags(words).deciding)
