"""The comparison of a failing and a passing run's traces, back to the line where they diverge.

A trace is a list of *events*, one for each value that the native code has computed. An event is
known by its number in that list. Its *site* is the place in the code that recorded it; see
instruments/tracing/sites.py. Its *counterpart* is the event that stands for it in the other trace.

Read the modules in this order:

1. trace.py holds one run's events. file_format.py reads them, and code.py has their sites.
2. memory.py and dataflow.py tell, within one trace, where a value has come from.
3. alignment.py finds the counterparts, and pair.py says whether an event differs from its own.
4. symptoms.py lists the differences that a test can see.
5. divergence.py follows each symptom backwards, with dependencies.py and file_flow.py, to an
   *origin*: an event that differs although its inputs do not.
6. value_origins.py, memory_origins.py and punning.py say why it differs, and wording.py puts that
   into words, with byte_order_branches.py. paths.py tells whether the two runs are comparable.

extents.py chooses a part of a test that is too long for one trace.
"""
