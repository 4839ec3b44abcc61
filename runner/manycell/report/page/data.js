// This module loads the report's data, which page_data.py writes into the page, and has its types.
//
// The data refers to things by their position, to stay small. A "test index" is a position in
// `data.tests`, and likewise for `data.runs`, `data.problems` and `data.texts`. A field `earlier` is
// a position in `data.earlier` for a result that an earlier run has left, and null for this run's.

/**
 * One step of a cell, such as its build or one of its suites.
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} status
 * @property {number} seconds
 * @property {number} waiting_seconds
 * @property {string} kind The kind of a suite's stage, such as "pytest".
 * @property {string} message
 * @property {string} log The path of the log file, relative to the page, or "" if there is none.
 */

/**
 * The figures of one benchmark in one cell.
 * @typedef {object} Benchmark
 * @property {string} suite
 * @property {string} id
 * @property {number?} median_seconds
 * @property {number} q1_seconds The first quartile.
 * @property {number} iqr_seconds The distance from the first quartile to the third.
 * @property {Record<string, number>} rates The throughput by its unit, such as "GB/s".
 * @property {Record<string, number>} counters Its program's other figures, by their names.
 * @property {number?} instructions
 * @property {string} device
 * @property {Point[]} points The times from commit to commit.
 * @property {Point[]} count_points The instructions from commit to commit.
 * @property {number?} earlier
 * @property {boolean} cached
 */

/**
 * A library or program that a cell has built.
 * @typedef {object} Binary
 * @property {string} name
 * @property {string} kind
 * @property {string} format
 * @property {string} arch
 * @property {number} bits
 * @property {string?} soname
 * @property {string?} version
 * @property {string?} minimum_os
 * @property {string[]} dependencies
 * @property {string[]} sm_targets
 * @property {string[]} exports The first of the exported symbols.
 * @property {number} export_count The number of all exported symbols.
 * @property {KernelUsage[]} kernels The first of its CUDA kernels.
 * @property {number} kernel_count
 */

/**
 * What a CUDA kernel uses of a GPU, for one target.
 * @typedef {object} KernelUsage
 * @property {string} name
 * @property {string} sm
 * @property {number} registers
 * @property {number} stack_bytes
 * @property {number} shared_bytes
 */

/**
 * A kernel whose usage differs between toolkits, or from that in an earlier run.
 * @typedef {object} KernelNote
 * @property {string} name
 * @property {string} sm
 * @property {string} text
 * @property {string[]} cell_ids
 * @property {string} since The name of the earlier run, or "" for a difference between toolkits.
 */

/**
 * The result of one cell. If the run had the cell, its status and its stages are the run's own.
 * @typedef {object} Cell
 * @property {string} id
 * @property {Record<string, string>} axes
 * @property {string} status
 * @property {string} mark "allowed", "cached" or "".
 * @property {boolean} cached
 * @property {boolean} allow_failure
 * @property {number?} earlier
 * @property {number} earlier_failure_count The failures in what this run has left out of the cell.
 * @property {OlderPart[]} older_parts The tests whose results are older than the cell's own.
 * @property {string} filters The arguments that selected the cell's tests, or "" for all tests.
 * @property {Record<string, string[]>} selectable The values by which a selector matches, by axis.
 * @property {string} counts The number of tests with each outcome, in words.
 * @property {string?} reason The explanation of why the cell did not run fully.
 * @property {string?} runtime
 * @property {string?} worker
 * @property {string} machine
 * @property {Record<string, unknown>} facts
 * @property {Record<string, string>} tools
 * @property {string[]} flags
 * @property {string[]?} suites
 * @property {Stage[]} stages
 * @property {Benchmark[]} benchmarks
 * @property {Binary[]} binaries
 * @property {boolean} more_warnings Whether the cell may have warnings that are not recorded.
 * @property {string[]} files The files that the cell's suites have kept.
 * @property {string[]} left_out The project's files that the cell's copy did not have.
 * @property {string} rerun The command that runs the cell again.
 * @property {string} outcomes Each test's latest outcome letter, or a space where it has no record.
 * @property {number[]} milliseconds The duration of each test.
 * @property {Record<number, number>} notes The text index of each test's message, by test index.
 * @property {PastOutcomes[]} past The `outcomes` of earlier runs.
 */

/** @typedef {[earlier: number, cached: boolean, testIndexes: number[]]} OlderPart */
/** @typedef {[runIndex: number, text: number, cached: boolean, allowed: boolean]} PastOutcomes */

/**
 * One test or stage that failed in one cell.
 * @typedef {object} Failure
 * @property {number} problem The index of the problem that the failure belongs to.
 * @property {string} cell The id of the cell.
 * @property {string} stage The name of the stage.
 * @property {number?} test The test index, or null if the stage itself failed.
 * @property {number[]} texts The text index of the message and, if they fit, details and output.
 * @property {string} place The FILE:LINE that is nearest to the cause.
 * @property {string} location The FILE:LINE at which the failure was reported.
 * @property {string} rerun The command that repeats the failure.
 * @property {string} log The path of its stage's log, or "".
 * @property {number?} log_line The line of that log that tells of a failed test, if one does.
 * @property {number?} earlier
 */

/**
 * Something that manycell has found out about a problem, such as its cause or a remedy.
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} message
 * @property {string} location The FILE:LINE that an experiment has found, or "".
 * @property {string} source The text of that line.
 * @property {string[]} evidence The experiments behind the finding, each with its result.
 * @property {string} scope The words that say to which of the failures the finding applies.
 */

/**
 * A line of source code about which compilers have warned.
 * @typedef {object} WarnedLine
 * @property {string} location
 * @property {{message: string, flag: string}[]} warnings
 * @property {string[]} cells The ids of the cells that warned.
 * @property {boolean} everywhere Whether no cell is known to be free of the warning.
 * @property {string} where The words that say what sets these cells apart, or "".
 */

/** @typedef {[cell: string, test: number | null, text: string, earlier: number | null]} OtherError */

/**
 * A group of failures that seem to have the same cause.
 * @typedef {object} Problem
 * @property {string} kind What happened, such as "crashed".
 * @property {string} error The error in one line.
 * @property {string[]} cells The ids of the cells that have the problem.
 * @property {string} place The FILE:LINE that is nearest to the cause, or "".
 * @property {Finding[]} findings
 * @property {string} id
 * @property {number[]} tests The indexes of the tests that failed.
 * @property {number} failure_count
 * @property {[runIndex: number, hadOtherOptions: boolean]?} last_pass That of the first failure.
 * @property {number?} earlier That of its newest failure.
 * @property {string[]} earlier_cells Those of its cells that did not have it in this run.
 * @property {boolean} is_allowed Whether all its cells are allowed to fail.
 * @property {OtherError[]} other_errors Some of the failures whose errors read differently.
 * @property {number} other_error_count
 * @property {WarnedLine[]} warnings Some of the warnings that may have to do with the problem.
 * @property {number} warning_count
 * @property {string} explain The command that looks for the cause, or "".
 */

/**
 * A test, stage or benchmark whose result differs from that of an earlier run.
 * @typedef {object} Change
 * @property {string} kind
 * @property {string} suite The suite of a test, or "" for a stage.
 * @property {string} name The id of the test or benchmark, or the name of the stage.
 * @property {string[]} cells
 * @property {number?} since The index of the earlier run.
 * @property {number?} first For a benchmark, the index of the first run with the new time.
 * @property {string} when The words that name the run `first`, or else the run `since`.
 * @property {string} note The words that follow those.
 * @property {number?} earlier
 */

/**
 * This run, or an earlier one from the history.
 * @typedef {object} Run
 * @property {string} started The time in ISO 8601 format, in UTC.
 * @property {string?} commit
 * @property {boolean} dirty Whether there were uncommitted changes.
 * @property {string} title The subject of the commit.
 * @property {string} name The words that name the run, such as "commit 1a2b3c4".
 */

/** @typedef {[status: string, reason: string, cellIds: string[]]} Shortfall */
/** @typedef {Record<string, {first: number, lines: string[]}>} Snippets */
/** @typedef {[firstLine: number, lines: string[]]} LogPassage */
/** @typedef {{error_line: number, total_lines: number, passages: LogPassage[]}} EmbeddedLog */
/** @typedef {[runIndex: number, median: number, low: number, high: number, step: number]} Point */

/**
 * The verdict on one benchmark in one cell, in words.
 * @typedef {[
 *   cellId: string, verdict: string, ratio: string, interval: string, basis: string,
 *   benchmark: string, details: string[]
 * ]} VerdictRow
 */

/**
 * What `manycell compare` has found.
 * @typedef {object} Verdicts
 * @property {string} conclusion
 * @property {number} exit The exit code of that command.
 * @property {VerdictRow[]} rows The slowdowns come first.
 * @property {string[]} notes
 * @property {string[]} problems
 */

/**
 * The whole report. A list that has a `_count` beside it may be cut short, to keep the page small.
 * @typedef {object} Data
 * @property {string} headline
 * @property {number} exit The exit code of the run.
 * @property {{project: string, seconds: number, seed: number}} run
 * @property {Snippets} snippets Source code by FILE:LINE.
 * @property {Run[]} runs The runs from the oldest to this one.
 * @property {(Run & {snippets: Snippets})[]} earlier The runs of earlier results, newest first.
 * @property {Record<string, Record<string, string>>} spellings The values of the built-in axes.
 * @property {Record<string, string>} letters The name of each outcome, by its letter.
 * @property {[suite: string, id: string][]} tests
 * @property {Cell[]} cells
 * @property {string} caution A warning that the results come from different commits, or "".
 * @property {Problem[]} problems Those that this run has come first.
 * @property {number} problem_count The number of problems that this run has.
 * @property {number} earlier_problem_count The number of problems that only earlier results have.
 * @property {Failure[]} failures A problem's first failure has the same index as the problem.
 * @property {Shortfall[]} shortfalls The cells that did not run fully, grouped by their reason.
 * @property {Record<string, EmbeddedLog>} logs Passages of each failed stage's log, by its path.
 * @property {WarnedLine[]} warnings
 * @property {number} warning_count
 * @property {KernelNote[]} kernel_notes
 * @property {number} kernel_note_count
 * @property {Change[]} changes
 * @property {Verdicts?} comparison
 * @property {Record<number, string>} flaky The evidence that a test is flaky, by test index.
 * @property {string[]} texts
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

// These are maps, because a plain object would also answer to a key such as "constructor".
export const cellsById = new Map(data.cells.map((cell) => [cell.id, cell]));
export const embeddedLogsByPath = new Map(Object.entries(data.logs));

export const currentRunIndex = data.runs.length - 1;

/**
 * Return the source code around a FILE:LINE as a run has seen it, or undefined if there is none.
 * @param {string} fileAndLine
 * @param {number?} earlier
 */
export function findSnippet(fileAndLine, earlier = null) {
  const { snippets } = earlier === null ? data : data.earlier[earlier];
  return Object.getOwnPropertyDescriptor(snippets, fileAndLine) && snippets[fileAndLine];
}

/** The ids that tests of more than one suite have. */
export const sharedTestIds = collectSharedTestIds();

/** Return the ids that occur more than once among the tests. */
function collectSharedTestIds() {
  /** @type {Set<string>} */
  const seen = new Set();
  /** @type {Set<string>} */
  const shared = new Set();
  for (const [, id] of data.tests) {
    (seen.has(id) ? shared : seen).add(id);
  }
  return shared;
}

/**
 * Return the suite and the id of a test.
 * @param {number} testIndex
 */
export function getTest(testIndex) {
  const [suite, id] = data.tests[testIndex];
  return { suite, id };
}

/**
 * Return the index of a test, or -1 if the report does not have the test.
 * @param {string} suite
 * @param {string} id
 */
export function findTestIndex(suite, id) {
  return data.tests.findIndex(([otherSuite, otherId]) => otherSuite === suite && otherId === id);
}

/**
 * Return a stage of a cell, or undefined if the report has no such cell or stage.
 * @param {string} cellId
 * @param {string} stageName
 */
export function findStage(cellId, stageName) {
  const cell = cellsById.get(cellId);
  return cell?.stages.find((stage) => stage.name === stageName);
}
