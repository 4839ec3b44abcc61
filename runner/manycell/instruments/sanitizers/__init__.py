"""ASan, UBSan, TSan, valgrind and compute-sanitizer, as one instrument.

A sanitizer's report fails a test in five steps:

1. `instrument` builds the cell's code with the sanitizer, and `settings` tells the sanitizer to
   write its reports into files, in a folder that is a link.
2. `watch` turns that link to a new folder before each native test, and reads the new files after
   it. ctest starts its tests itself, so there a line of shell from `watch` turns the link.
   pytest runs many tests in one process, so there the link stays: `in_python/pytest_plugin` pauses
   after a test that has caused a report, and `pytest_follower` gives the report to that test.
   Leaks show only at pytest's end, and then the tests run again with a check after each.
3. `inbox` reads what is new in the files, has `reports` parse it, and keeps each test's reports.
4. `blame` drops the reports from inside Python that are not about the project's code.
5. `verdict` rewrites the test's record: it is now failed, with the report and its line.

`libraries` and `programs` find the sanitizers themselves, and `python_setup` gets one into Python.
"""
