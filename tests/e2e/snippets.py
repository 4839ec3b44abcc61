"""Pieces of small projects that the tests of several features use."""

NO_BUILD = "build: {system: none}\n"
TWO_CELLS = "matrix: {n: [1, 2]}\n" + NO_BUILD
FOUR_TARGETS = "matrix: {bits: [64, 32], include: [{arch: s390x}, {os: windows}]}\n"
FOREIGN_TARGETS = "matrix: {include: [{bits: 32}, {arch: s390x}, {os: windows}]}\n"

CMAKE_START = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nenable_testing()\n"
CMAKE_FOR_T = CMAKE_START + "add_executable(t t.c)\n"
MAKEFILE_FOR_T = "t: t.c\n\t$(CC) $(CFLAGS) t.c -o t $(LDFLAGS) $(LIBS)\ntest: t\n\t./t"

ANSWER_UNLESS_LEAKED = "int answer(void) {\n#ifdef LEAKED\nreturn 0;\n#endif\nreturn 42; }\n"
FAILS_UNDER_CLANG = "int main(void) {\n#ifdef __clang__\nreturn 1;\n#endif\nreturn 0; }"
FAILS_WHERE_N_IS_BAD = {"test_a.py": "def test_a(cell): assert cell.axes['n'] != 'bad'"}
