"""The search for the cause of a failure by experiment, which is what `manycell explain` does.

Read the modules in this order:

1. problems.py chooses the failures to investigate. Each is the *subject* of experiments.
2. subject.py runs a subject once and says whether it has failed again. That is a *trial*.
   lab.py runs the cells for it, within the time limit.
3. investigation.py has the order of the experiments: reruns.py, cells.py, and then locating.py.
4. locating.py looks for a line of native code, with flags.py, tracing.py and sanitizer.py.
"""
