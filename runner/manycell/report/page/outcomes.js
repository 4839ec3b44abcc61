// This module says what became of a test in a cell, even if the cell has no record of the test.
//
// The data stores each outcome as one letter:
//
//   p passed     f failed     c crashed    s skipped    n not run
//   k flaky      e error      t timeout    x xfailed    (space) no record
import { groupBy } from "./arrays.js";
import { getStatusStyle, isFailureStatus, renderBadge } from "./badges.js";
import { data, getTest } from "./data.js";
import { createElement } from "./dom.js";
import { formatStatus, getFirstLine } from "./format.js";
import { appendMarks, findTestOrigin, formatMarks } from "./marks.js";

/** @import { Cell } from "./data.js" */

/**
 * The cells in which a test had the same outcome for the same reason.
 * @typedef {{outcome: string, reason: string, marks: string, cells: Cell[]}} OutcomeGroup
 */

export const NO_RECORD = " ";
const LETTERS_WORST_FIRST = "ctfeksxn p";

/**
 * Return the name of the outcome that a letter stands for.
 * @param {string} letter
 */
export function getOutcomeName(letter) {
  return data.letters[letter] ?? "not_run";
}

/**
 * Return whether some outcome letters include a failure, an error, a crash or a timeout.
 * @param {string} letters
 */
export function hasFailureLetter(letters) {
  return /[fect]/.test(letters);
}

/**
 * Return whether some outcome letters include a test that passed only on a retry.
 * @param {string} letters
 */
export function hasFlakyLetter(letters) {
  return letters.includes("k");
}

/**
 * Return whether some outcome letters include a test that was skipped, xfailed or not run.
 * @param {string} letters
 */
export function hasSkippedLetter(letters) {
  return /[sxn ]/.test(letters);
}

/**
 * Return whether some outcome letters differ from each other, apart from those without a record.
 * @param {string} letters
 */
export function hasDifferingLetters(letters) {
  const distinctLetters = new Set(letters);
  distinctLetters.delete(NO_RECORD);
  return distinctLetters.size > 1;
}

/**
 * Return whether no test has a result in a cell.
 * @param {Cell} cell
 */
export function hasRunNoTests(cell) {
  return !/[^n ]/.test(cell.outcomes);
}

/**
 * Return the reason for a test's outcome in a cell, or "" if there is nothing to say.
 * @param {Cell} cell
 * @param {number} testIndex
 */
export function explainOutcome(cell, testIndex) {
  if (cell.outcomes[testIndex] === NO_RECORD) {
    return explainMissingRecord(cell, getTest(testIndex).suite);
  }
  const textIndex = cell.notes[testIndex];
  return textIndex === undefined ? "" : getFirstLine(data.texts[textIndex]);
}

/**
 * Return the reason why a cell has no record of one of a suite's tests.
 * @param {Cell} cell
 * @param {string} suite
 */
function explainMissingRecord(cell, suite) {
  const stage = cell.stages.find((candidate) => candidate.name === `test:${suite}`);
  if (cell.status === "built" && cell.reason) {
    return cell.reason;
  }
  const wasSuitePlanned = cell.suites?.includes(suite);
  // A selection explains it if the suite ran without trouble, or was never meant to run.
  const mayBeDeselected = stage ? !stage.message : !wasSuitePlanned;
  if (cell.filters && mayBeDeselected) {
    return `the run took only ${cell.filters}`;
  }
  if (cell.suites && !wasSuitePlanned) {
    return `the cell has no suite ${suite}`;
  }
  if (stage) {
    return stage.message || `its suite ${suite} did not report this test`;
  }
  return cell.reason ?? `the suite ${suite} did not run`;
}

/**
 * Return the marks of a test's result in a cell in words, or "" if it has none.
 * @param {Cell} cell
 * @param {number} testIndex
 */
export function formatTestMarks(cell, testIndex) {
  const isAllowedFailure = cell.allow_failure && hasFailureLetter(cell.outcomes[testIndex]);
  return formatMarks(findTestOrigin(cell, testIndex), isAllowedFailure);
}

/**
 * Return cells grouped by a test's outcome and the reason for it, with the worst outcome first.
 * @param {Cell[]} cells
 * @param {number} testIndex
 * @returns {OutcomeGroup[]}
 */
export function groupCellsByOutcome(cells, testIndex) {
  const worstFirst = [...cells].sort(
    (one, other) => rankOutcome(one, testIndex) - rankOutcome(other, testIndex),
  );
  const cellsByLetterAndReason = groupBy(worstFirst, (cell) =>
    [
      cell.outcomes[testIndex],
      formatTestMarks(cell, testIndex),
      explainOutcome(cell, testIndex),
    ].join(),
  );
  const groups = [];
  for (const groupCells of cellsByLetterAndReason.values()) {
    const [firstCell] = groupCells;
    groups.push({
      outcome: getOutcomeName(firstCell.outcomes[testIndex]),
      reason: explainOutcome(firstCell, testIndex),
      marks: formatTestMarks(firstCell, testIndex),
      cells: groupCells,
    });
  }
  return groups;
}

/**
 * Return a number for a test's outcome in a cell. The worse the outcome, the lower the number.
 * @param {Cell} cell
 * @param {number} testIndex
 */
function rankOutcome(cell, testIndex) {
  return LETTERS_WORST_FIRST.indexOf(cell.outcomes[testIndex]);
}

/**
 * Render the outcome that some cells have in common, with its marks.
 * @param {OutcomeGroup} group
 */
export function renderOutcomeBadge({ outcome, marks }) {
  return renderBadge(outcome, appendMarks(formatStatus(outcome), marks));
}

/**
 * Render an outcome as a coloured square in a row of a table.
 * @param {string} letter
 * @param {string} cellOrRunName The name of the square's column, for its tooltip.
 * @param {string} marks
 * @param {string} [failureAddress] The address to which the square links if it shows a failure.
 */
export function renderOutcomeSquare(letter, cellOrRunName, marks, failureAddress) {
  const outcome = getOutcomeName(letter);
  const { symbol, className } = getStatusStyle(outcome);
  const description = `${appendMarks(formatStatus(outcome), marks)} in ${cellOrRunName}`;
  const age = marks.includes("earlier") ? " earlier" : "";
  const attributes = { class: `outcome ${className}${age}`, title: description };
  const text = /cached|allowed/.test(marks) ? `(${symbol})` : symbol;
  if (failureAddress && isFailureStatus(outcome)) {
    const link = createElement("a", { href: failureAddress, "aria-label": description }, text);
    return createElement("td", attributes, link);
  }
  return createElement("td", attributes, text);
}
