"""ASan, UBSan, TSan, valgrind and compute-sanitizer, as one instrument.

A sanitizer's report fails a test in five steps:

1. `instrument` builds the cell's code with the sanitizer, and `settings` tells the sanitizer to
   write its reports into files, in a folder that is a link.
2. `watch` turns that link to a new folder before each test, and reads the new files after it.
   pytest runs many tests in one process, so there `in_python/pytest_plugin` pauses after a test
   that has caused a report, and `pytest_follower` gives the report to that test.
3. `reports` parses the files.
4. `blame` drops the reports from inside Python that are not about the project's code.
5. `verdict` rewrites the test's record: it is now failed, with the report and its line.

`libraries` and `programs` find the sanitizers themselves, and `python_setup` gets one into Python.
"""
