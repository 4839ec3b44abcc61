// This module renders the view #cells, which lists all cells with their results and times.
import { renderBadge } from "./badges.js";
import { data } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { formatCount } from "./format.js";
import { putFailedCellsFirst, renderGrid } from "./grid.js";
import { renderCellLink } from "./links.js";
import { appendMarks, formatCellMarks, renderEarlierRun } from "./marks.js";
import { renderNote, renderTitle } from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Cell, Stage } from "./data.js" */

/** Render the grid of all cells, and a table with a row for each. */
export function renderCellsView() {
  const headers = [
    renderColumnHeader("Cell"),
    renderColumnHeader("Status"),
    renderTimeHeaders(),
    renderColumnHeader("Results"),
  ];
  const cells = putFailedCellsFirst(data.cells);
  const table = renderTable(headers, cells, renderCellRow, { name: "results", pageSize: 100 });
  return [renderTitle("Cells"), renderGrid(), table, renderWaitingNote()];
}

/**
 * Render a cell's row in the table of all cells.
 * @param {Cell} cell
 */
function renderCellRow(cell) {
  const reason = cell.reason && renderNote(renderWrappable(cell.reason));
  return [
    renderRowHeader(renderCellLink(cell.id, "")),
    createElement(
      "td",
      {},
      renderBadge(cell.status, appendMarks(cell.status, formatCellMarks(cell))),
    ),
    renderTimeColumns(cell.stages),
    createElement("td", { class: "words" }, cell.counts, reason, renderEarlierResultNote(cell)),
  ];
}

/**
 * Render where a cell's result is from if it is an earlier one, or else its earlier failures.
 * @param {Cell} cell
 */
export function renderEarlierResultNote(cell) {
  if (cell.earlier !== null) {
    const older = cell.older_parts.length > 0 && " Some of its tests' results are older still.";
    return renderNote(
      "Not in this run. It last ran at ",
      renderEarlierRun(cell.earlier),
      ".",
      older,
    );
  }
  if (cell.earlier_failure_count === 0) {
    return null;
  }
  const failures = formatCount(cell.earlier_failure_count, "earlier failure");
  return renderNote(`It has ${failures} in what this run left out.`);
}

/** Render the headers of the two columns with the time spent working and waiting. */
export function renderTimeHeaders() {
  return [renderColumnHeader("Work", "number"), renderColumnHeader("Waiting", "number")];
}

/**
 * Render the total time that some stages spent working and waiting, as two columns of a row.
 * @param {Stage[]} stages
 */
export function renderTimeColumns(stages) {
  let workSeconds = 0;
  let waitingSeconds = 0;
  for (const stage of stages) {
    workSeconds += stage.seconds;
    waitingSeconds += stage.waiting_seconds;
  }
  return [renderTimeColumn("Work", workSeconds), renderTimeColumn("Waiting", waitingSeconds)];
}

/**
 * Render one time in a row of a table.
 * @param {string} label On a narrow screen, this stands in for the column's header.
 * @param {number} seconds
 */
function renderTimeColumn(label, seconds) {
  return createElement("td", { class: "number", "data-label": label }, `${seconds.toFixed(1)} s`);
}

/** Render the note that explains the column "Waiting". */
export function renderWaitingNote() {
  return renderNote("Waiting is for a core, a quiet machine, or a download that cells share.");
}
