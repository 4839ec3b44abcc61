// This module marks the results that are not what they seem: earlier, cached or allowed ones.
import { data } from "./data.js";
import { createElement } from "./dom.js";
import { formatTime } from "./format.js";
import { renderRunName } from "./runs.js";

/** @import { Cell } from "./data.js" */

/**
 * Where a result comes from.
 * @typedef {{earlier: number?, cached: boolean}} Origin
 */

/** @type {Map<Cell, Map<number, Origin>>} */
const olderOriginsByCell = new Map();

/**
 * Return where a test's latest result in a cell comes from.
 * @param {Cell} cell
 * @param {number} testIndex
 * @returns {Origin}
 */
export function findTestOrigin(cell, testIndex) {
  let origins = olderOriginsByCell.get(cell);
  if (!origins) {
    origins = new Map();
    for (const [earlier, cached, testIndexes] of cell.older_parts) {
      for (const index of testIndexes) {
        origins.set(index, { earlier, cached });
      }
    }
    olderOriginsByCell.set(cell, origins);
  }
  return origins.get(testIndex) ?? cell;
}

/**
 * Return the marks of a result in words, such as "earlier, allowed", or "" if it has none.
 * @param {Origin} origin
 * @param {boolean} isAllowedFailure
 */
export function formatMarks({ earlier, cached }, isAllowedFailure) {
  const marks = [earlier !== null && "earlier", cached && "cached", isAllowedFailure && "allowed"];
  return marks.filter(Boolean).join(", ");
}

/**
 * Return the marks of a cell's own result in words, or "" if it has none.
 * @param {Cell} cell
 */
export function formatCellMarks(cell) {
  return formatMarks(cell, cell.mark === "allowed");
}

/**
 * Return a text with some marks in brackets after it, if there are any.
 * @param {string} text
 * @param {string} marks
 */
export function appendMarks(text, marks) {
  return marks ? `${text} (${marks})` : text;
}

/**
 * Render some marks in brackets after a space, or nothing if there are none.
 * @param {string} marks
 */
export function renderMarks(marks) {
  return marks && [" ", createElement("span", { class: "dim id" }, `(${marks})`)];
}

/**
 * Render the commit and the time of the run that has left an earlier result.
 * @param {number} earlier
 */
export function renderEarlierRun(earlier) {
  const run = data.earlier[earlier];
  // Without a commit, the name is already the time.
  return [renderRunName(run), run.commit && `, ${formatTime(run.started)}`];
}
