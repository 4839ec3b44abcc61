"""This module finds the extra programs that a project's build calls, such as bison or nasm."""

import posixpath
import re
from typing import NamedTuple

from manycell.commands.init.project_files import BUILD_FILE_PATTERNS, ProjectFiles


class _BuildToolSigns(NamedTuple):
    """The signs by which the use of one tool is recognised."""

    package: str
    """The name of the tool's package on conda-forge."""
    mention_pattern: str
    """A regular expression for the words with which build files ask for the tool."""
    input_pattern: str
    """A regular expression for the names of the files that the tool works on."""


_KNOWN_TOOLS = (
    _BuildToolSigns("flex", r"\b(AC_PROG_LEX|AM_PROG_LEX|FLEX|LEX|flex)\b", r"\.(l|ll|lex|lpp)$"),
    _BuildToolSigns("bison", r"\b(AC_PROG_YACC|BISON|YACC|bison|yacc)\b", r"\.(y|yy|ypp)$"),
    _BuildToolSigns("nasm", r"(?i)\b(ASM_)?nasm\b", r"\.(asm|nasm)$"),
    _BuildToolSigns("gperf", r"(?i)\bgperf\b", r"\.gperf$"),
    _BuildToolSigns("re2c", r"(?i)\bre2c\b", r"\.re(2c)?$"),
    _BuildToolSigns("swig", r"(?i)\bswig\b", r"\.(i|swg)$"),
    _BuildToolSigns("texinfo", r"_TEXINFOS\b", r"\.texi(nfo)?$"),
    _BuildToolSigns("help2man", r"(?i)\bhelp2man\b", r"\.am$"),
    _BuildToolSigns("gettext", r"AM_GNU_GETTEXT|i18n\.gettext|Gettext|\bmsgfmt\b", r"\.po$"),
)


def find_build_tools(files: ProjectFiles, system: str) -> list[str]:
    """Return the packages of the tools that the build files mention and that have input files."""
    if system not in BUILD_FILE_PATTERNS:
        return []
    build_code = files.read_without_comments(BUILD_FILE_PATTERNS[system])
    packages = []
    for tool in _KNOWN_TOOLS:
        if re.search(tool.mention_pattern, build_code) and _has_input_file(files, tool):
            packages.append(tool.package)
    return packages


def _has_input_file(files: ProjectFiles, tool: _BuildToolSigns) -> bool:
    return any(re.search(tool.input_pattern, posixpath.basename(name)) for name in files.all_files)
