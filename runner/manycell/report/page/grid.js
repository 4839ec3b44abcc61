// This module renders the grid that has a coloured square for each cell.
//
// It has a column for each compiler, and a row for each combination of the other axes. Failures
// come first in both directions.
import { buildAddress } from "./address.js";
import { groupBy, moveToFront, removeDuplicates } from "./arrays.js";
import { getStatusStyle, isFailureStatus, renderLegend } from "./badges.js";
import { data } from "./data.js";
import { createElement, joinChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { renderCellLink } from "./links.js";
import { appendMarks, formatCellMarks, renderEarlierRun } from "./marks.js";
import { renderInlineList, renderPagedList } from "./paging.js";
import { renderNote, renderUnbroken } from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Cell } from "./data.js" */

const CELL_LINKS_PER_RUN = 2;

/**
 * Return a new array of cells in which those that failed come first.
 * @param {Cell[]} cells
 */
export function putFailedCellsFirst(cells) {
  return moveToFront(cells, (cell) => isFailureStatus(cell.status));
}

/** Render the grid of all cells, with its legend. */
export function renderGrid() {
  const cells = putFailedCellsFirst(data.cells);
  const rowAxes = chooseRowAxes(cells);
  const compilers = removeDuplicates(cells.map((cell) => cell.axes.compiler));
  const cellsByRow = groupBy(cells, (cell) => JSON.stringify(describeAxes(cell, rowAxes)));

  const headers = [
    renderColumnHeader([renderPhrases(rowAxes), " / compiler"], "dim"),
    compilers.map((compiler) => renderColumnHeader(compiler)),
  ];
  const table = renderTable(
    headers,
    [...cellsByRow.values()],
    (rowCells) => renderGridRow(rowCells, rowAxes, compilers),
    { name: "rows", pageSize: 16 },
  );
  return [table, renderLegend(cells.map((cell) => cell.status)), renderEarlierCellNotes()];
}

/**
 * Return the axes that label the rows: the OS, and each other axis in which the cells differ.
 * @param {Cell[]} cells
 */
function chooseRowAxes(cells) {
  const usedAxes = cells.flatMap((cell) => Object.keys(cell.axes));
  const rowAxes = ["os"];
  // The processor comes directly after the OS, even if the first cell does not name one.
  for (const axis of removeDuplicates(["arch", ...usedAxes])) {
    const values = new Set(cells.map((cell) => cell.axes[axis]));
    if (values.size > 1 && axis !== "os" && axis !== "compiler") {
      rowAxes.push(axis);
    }
  }
  return rowAxes;
}

/**
 * Return a cell's values on some axes as phrases, such as ["linux", "32-bit", "python 3.13"].
 * @param {Cell} cell
 * @param {string[]} axes
 */
function describeAxes(cell, axes) {
  const phrases = axes.map((axis) => describeAxisValue(axis, cell.axes[axis]));
  return phrases.filter(Boolean);
}

/**
 * Return a phrase for the value of an axis, or "" if the value goes without saying.
 * @param {string} axis
 * @param {string | undefined} value
 */
function describeAxisValue(axis, value) {
  if (value === undefined || (axis === "cuda" && value === "none")) {
    return "";
  }
  if (axis === "os" || axis === "arch") {
    return value;
  }
  if (axis === "bits") {
    return `${value}-bit`;
  }
  return `${axis} ${value}`;
}

/**
 * Render phrases with dots between them.
 * @param {string[]} phrases
 */
function renderPhrases(phrases) {
  return joinChildren(phrases.map(renderUnbroken), " · ");
}

/**
 * Render one row of the grid.
 * @param {Cell[]} rowCells
 * @param {string[]} rowAxes
 * @param {string[]} compilers
 */
function renderGridRow(rowCells, rowAxes, compilers) {
  const header = renderRowHeader(renderPhrases(describeAxes(rowCells[0], rowAxes)));
  const columns = compilers.map((compiler) => {
    const compilerCells = rowCells.filter((cell) => cell.axes.compiler === compiler);
    return createElement("td", {}, compilerCells.map(renderCellSquare));
  });
  return [header, columns];
}

/**
 * Render a square that shows a cell's status and links to its view.
 * @param {Cell} cell
 */
function renderCellSquare(cell) {
  const { symbol, className } = getStatusStyle(cell.status);
  const marks = formatCellMarks(cell);
  const description = `${cell.id}: ${describeCellStatus(cell)}`;
  const attributes = {
    class: `square ${className}${cell.earlier === null ? "" : " earlier"}`,
    href: buildAddress("cell", { id: cell.id }),
    title: description,
    "aria-label": description,
  };
  const failureCount = cell.earlier_failure_count;
  const notes = [marks, failureCount > 0 && formatCount(failureCount, "earlier failure")];
  const note = notes.filter(Boolean).join(", ");
  return [
    createElement("a", attributes, symbol),
    note && createElement("p", { class: "dim", "aria-hidden": "true" }, note),
  ];
}

/**
 * Return a cell's status with its marks, such as "failed (earlier, allowed)".
 * @param {Cell} cell
 */
function describeCellStatus(cell) {
  const status = appendMarks(cell.status, formatCellMarks(cell));
  if (cell.earlier_failure_count === 0) {
    return status;
  }
  return `${status}, with ${formatCount(cell.earlier_failure_count, "earlier failure")}`;
}

/** Render a note for each earlier run that has left the result of some cells. */
function renderEarlierCellNotes() {
  const notes = [];
  for (const [earlier, cells] of groupBy(data.cells, (cell) => cell.earlier)) {
    if (earlier !== null) {
      const cellLinks = renderInlineList(
        cells,
        (cell) => renderCellLink(cell.id, ""),
        CELL_LINKS_PER_RUN,
      );
      notes.push(["Earlier: ", cellLinks, ", from ", renderEarlierRun(earlier)]);
    }
  }
  return renderPagedList(notes, renderNote, { name: "runs", pageSize: 4 });
}
