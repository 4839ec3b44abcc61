"""The results of a run: their structure, how they come about, and what is stored of them.

The result of one test takes this way:

1. A suite makes a `results.Test`, and the cell sends it out in an `events.TestsRecorded`. On its
   way out, `event_masking` takes secrets out of it, and a failure gets its kind (`failures`).
2. `report.recorder` appends the event to events.jsonl, and hands it to a `builder.RunBuilder`.
3. The builder keeps the latest record of each test. When the cell ends, it puts the records in the
   cell's `results.CellResult`, and `status` works out whether the cell has passed.
4. `RunBuilder.build_run` returns all the cells as a `results.Run`. `analysis.findings` adds
   the findings, and `report.folder` writes that `Run`, field for field, to results.json.

`history` and `last_failed` keep what later runs need to know of this one.
"""
