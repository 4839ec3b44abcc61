// What page_data.py writes. A "text" is an index into `texts`, and a "run" one into `runs`.

/**
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} status
 * @property {number} seconds
 * @property {number} waiting_seconds
 * @property {string} message
 * @property {string} log
 */

/**
 * @typedef {object} Benchmark
 * @property {string} id
 * @property {number} median_seconds
 * @property {number} q1_seconds
 * @property {number} iqr_seconds
 * @property {Record<string, number>} rates
 * @property {string} device
 */

/**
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
 * @property {string[]} exports
 * @property {number} export_count
 */

/**
 * @typedef {object} Cell
 * @property {string} id
 * @property {Record<string, string>} axes
 * @property {string} status
 * @property {string} label The status, with whether it is allowed or cached.
 * @property {string} counts
 * @property {string?} reason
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
 * @property {boolean} more_warnings
 * @property {string[]} files
 * @property {string[]} left_out
 * @property {string} rerun
 * @property {string} outcomes A letter for each test, or a space where it has no record.
 * @property {number[]} milliseconds
 * @property {Record<number, number>} notes By test, the text of its message.
 * @property {[run: number, outcomes: number][]} past
 */

/**
 * @typedef {object} Failure
 * @property {number} problem
 * @property {string} cell
 * @property {string} stage
 * @property {number?} test
 * @property {number[]} texts Its message, and while the page has room its details and output.
 * @property {string} place
 * @property {string} location
 * @property {string} rerun
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} message
 * @property {string} location
 * @property {string} source
 * @property {string[]} evidence
 * @property {string} scope
 */

/**
 * @typedef {object} WarnedLine
 * @property {string} location
 * @property {{message: string, flag: string}[]} warnings
 * @property {string[]} cells
 * @property {boolean} everywhere
 * @property {string} where
 */

/**
 * @typedef {object} Problem
 * @property {string} kind
 * @property {string} error
 * @property {string[]} cells
 * @property {string} place
 * @property {Finding[]} findings
 * @property {string} id
 * @property {number[]} tests
 * @property {number} failure_count
 * @property {number?} last_pass
 * @property {[cell: string, test: number | null, words: string][]} other_errors
 * @property {number} other_error_count
 * @property {WarnedLine[]} warnings
 * @property {number} warning_count
 * @property {string} explain
 */

/**
 * @typedef {object} Change
 * @property {string} kind
 * @property {string} suite
 * @property {string} name
 * @property {string[]} cells
 * @property {number?} since
 * @property {string} when
 */

/** @typedef {{started: string, commit: string?, dirty: boolean, title: string, name: string}} Run */
/** @typedef {[first: number, lines: string[], error: number, total: number]} LogPart */
/** @typedef {[run: number, median: number, low: number, high: number, step: number]} Point */

/**
 * @typedef {object} Data
 * @property {string} headline
 * @property {number} exit
 * @property {{project: string, seconds: number, seed: number}} run
 * @property {Record<string, {first: number, lines: string[]}>} snippets
 * @property {Run[]} runs Oldest first. The last is this one.
 * @property {Record<string, string>} letters
 * @property {[suite: string, id: string][]} tests
 * @property {Cell[]} cells
 * @property {string} selection
 * @property {string} caution
 * @property {Problem[]} problems
 * @property {number} problem_count
 * @property {Failure[]} failures Each problem's first has that problem's number.
 * @property {[status: string, reason: string, cells: string[]][]} shortfalls
 * @property {Record<string, LogPart>} logs
 * @property {WarnedLine[]} warnings
 * @property {number} warning_count
 * @property {Change[]} changes
 * @property {Record<number, string>} flaky By test, the evidence.
 * @property {Record<string, Record<string, Point[]>>} series By benchmark and cell.
 * @property {string[]} texts
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const cellsById = new Map(data.cells.map((cell) => [cell.id, cell]));
export const snippets = new Map(Object.entries(data.snippets));
