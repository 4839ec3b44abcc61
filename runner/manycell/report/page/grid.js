// This module renders the grid that has a coloured square for each cell.
//
// It has a column for each compiler, and a row for each combination of the other axes. Failures
// come first in both directions.
import { buildAddress } from "./address.js";
import { groupBy, moveToFront, removeDuplicates } from "./arrays.js";
import { getStatusStyle, isFailureStatus, renderLegend } from "./badges.js";
import { data } from "./data.js";
import { createElement, joinChildren } from "./dom.js";
import { renderUnbroken } from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Cell } from "./data.js" */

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
  return [table, renderLegend(cells.map((cell) => cell.status))];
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
  const description = `${cell.id}: ${cell.label}`;
  const attributes = {
    class: `square ${className}`,
    href: buildAddress("cell", { id: cell.id }),
    title: description,
    "aria-label": description,
  };
  return createElement("a", attributes, symbol);
}
