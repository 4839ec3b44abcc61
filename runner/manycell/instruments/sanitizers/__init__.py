"""ASan, UBSan, TSan, valgrind and compute-sanitizer, as one instrument.

A sanitizer's report fails a test in five steps:

1. `instrument` builds the cell's code with the sanitizer, and `settings` tells the sanitizer to
   write its reports into files, through a symlink to a folder.
2. `watch` points the symlink at a new folder before each native test, and reads the new files
   after the test. ctest starts its tests itself, so a line of shell from `watch` does the pointing.
   pytest runs many tests in one process, so the symlink stays: manycell's plugin pauses
   after a test that has caused a report, and `pytest_follower` assigns the report to that test.
   Leaks are checked at pytest's end. If there are any, the tests run again with a check after each.
3. `inbox` reads what is new in the files, has `reports` parse it, and keeps each test's reports.
4. `blame` drops the reports from inside Python that are not about the project's code.
5. `verdict` rewrites the test's record: it is now failed, with the report and its line.

`libraries` and `programs` find the sanitizers themselves, and `python_setup` gets one into Python.
`layout` checks that they can start in a container.
"""
