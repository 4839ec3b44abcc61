"""Reading a command line in the dialect of MSVC's cl and link."""

import os

from manycell.driver.command_line import (
    C_AND_CXX_ENDINGS,
    CommandLine,
    expand_response_files,
    pair_with_previous,
)

_END_OF_OPTIONS = "--"
_OPTIONS_WITH_VALUE = {
    *("I", "D", "U", "FI", "o", "imsvc", "external:I", "Fo:", "Fe:", "Fd:", "Fp:", "Fi:"),
    *("Xclang", "mllvm", "target", "x"),
}
_LANGUAGES_BY_OPTION = {"Tc": "c", "Tp": "cxx"}
_TEXT_OPTIONS = {"E", "EP", "P"}
_OUTPUT_OPTIONS = ("Fo:", "Fe:", "Fo", "Fe")


def get_option_name(word: str) -> str:
    """Return a word without the slash or the dash that starts an option, or else nothing."""
    return word[1:] if word.startswith(("/", "-")) else ""


def spell_for_clang_cl(words: list[str]) -> list[str]:
    """Return options in gcc's dialect as clang-cl takes them."""
    return [f"/clang:{word}" for word in words]


class ClCommandLine(CommandLine):
    """The arguments of one call of cl.

    On Linux, cl would take a path such as /opt/a.c for an option. So `options`, `files` and
    `linker_words` have the arguments apart, to be put together in a way that leaves no doubt.
    """

    def __init__(self, arguments: list[str]) -> None:
        self.words = expand_response_files(arguments)
        self.options: list[str] = []
        self.files: list[str] = []
        """The inputs that no option names."""
        self.linker_words: list[str] = []
        """What follows /link."""
        self._sort_words()
        self._names = {
            get_option_name(word)
            for previous, word in pair_with_previous(self.options)
            if get_option_name(previous) not in _OPTIONS_WITH_VALUE
        }
        self.languages = self._find_languages()
        """The language of each source: `c` or `cxx`."""
        self.sources = list(self.languages)
        self.inputs = list(dict.fromkeys([*self.sources, *self.files]))

    def _sort_words(self) -> None:
        for index, (previous, word) in enumerate(pair_with_previous(self.words)):
            if get_option_name(previous) in (*_OPTIONS_WITH_VALUE, *_LANGUAGES_BY_OPTION):
                self.options.append(word)
            elif word == _END_OF_OPTIONS:
                self.files += self.words[index + 1 :]
                return
            elif get_option_name(word) == "link":
                self.linker_words = self.words[index + 1 :]
                return
            elif not get_option_name(word) or (word.startswith("/") and os.path.isfile(word)):
                self.files.append(word)
            else:
                self.options.append(word)

    def _find_languages(self) -> dict[str, str]:
        languages = {}
        for name in self.files:
            if "TP" in self._names or "TC" in self._names:
                if not name.lower().endswith((".obj", ".o", ".lib", ".res")):
                    languages[name] = "cxx" if "TP" in self._names else "c"
            elif name.endswith(C_AND_CXX_ENDINGS):
                languages[name] = "c" if name.endswith(".c") else "cxx"
        for previous, word in pair_with_previous(self.options):
            name = get_option_name(word)
            if get_option_name(previous) in _LANGUAGES_BY_OPTION:
                languages[word] = _LANGUAGES_BY_OPTION[previous[1:]]
            elif name[:2] in _LANGUAGES_BY_OPTION and name[2:]:
                languages[name[2:]] = _LANGUAGES_BY_OPTION[name[:2]]
        return languages

    def has_option(self, *names: str) -> bool:
        """Return whether the command has any of these options, with a slash or with a dash."""
        return not self._names.isdisjoint(names)

    @property
    def writes_text(self) -> bool:
        return self.has_option(*_TEXT_OPTIONS)

    @property
    def makes_code(self) -> bool:
        return not self.writes_text and not self.has_option("Zs")

    @property
    def links(self) -> bool:
        return self.makes_code and not self.has_option("c") and bool(self.inputs)

    @property
    def output(self) -> str:
        output = ""
        for previous, word in pair_with_previous(self.options):
            name = get_option_name(word)
            if get_option_name(previous) in ("o", "Fo:", "Fe:"):
                output = word
            elif name.startswith(_OUTPUT_OPTIONS):
                output = name[2:].removeprefix(":")
        return output


class LinkCommandLine(CommandLine):
    """The arguments of one call of link, whose options may be in any letter case."""

    def __init__(self, arguments: list[str]) -> None:
        self.words = expand_response_files(arguments)
        self.sources = []
        self.inputs = [word for word in self.words if os.path.isfile(word)]
        self.inputs += filter(os.path.isfile, self.list_values("wholearchive"))

    def list_values(self, option: str) -> list[str]:
        """Return the values of an option, such as `out`. It has an empty one if it stands alone."""
        values = []
        for word in self.words:
            name, _, value = get_option_name(word).partition(":")
            if name.lower() == option:
                values.append(value)
        return values

    @property
    def links(self) -> bool:
        # With /lib first, it makes a static library.
        return bool(self.inputs) and not self.list_values("lib")

    @property
    def output(self) -> str:
        named = self.list_values("out")
        if named or not self.inputs:
            return named[-1] if named else ""
        stem = os.path.splitext(os.path.basename(self.inputs[0]))[0]
        return f"{stem}.dll" if self.list_values("dll") else f"{stem}.exe"
