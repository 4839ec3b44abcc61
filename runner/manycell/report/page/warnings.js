// This module renders the view #warnings, which lists the compilers' warnings by line of code.
import { getParameter } from "./address.js";
import { renderMenu } from "./controls.js";
import { cellsById, data } from "./data.js";
import { createElement, renderWrappable, replaceContent } from "./dom.js";
import { formatNumber } from "./format.js";
import { renderCellLinks } from "./links.js";
import { renderPagedList } from "./paging.js";
import {
  renderCode,
  renderNote,
  renderParagraph,
  renderSection,
  renderSourceSnippet,
  renderTitle,
} from "./parts.js";

/** @import { WarnedLine } from "./data.js" */

/** Render the warnings, with a menu that narrows them down to one cell. */
export function renderWarningsView() {
  const container = createElement("div");

  /** Draw the warnings of the cell that the menu selects. */
  function drawWarnings() {
    replaceContent(container, renderWarningLists(selectWarnedLines()));
  }

  drawWarnings();
  const cellIds = data.cells.filter((cell) => cell.earlier === null).map((cell) => cell.id);
  const menu = renderMenu("Cell", "cell", ["all cells", ...cellIds], drawWarnings);
  return [
    renderTitle("Compiler warnings"),
    createElement("div", { class: "controls" }, menu),
    renderMissingWarningNotes(),
    container,
  ];
}

/** Return the lines about which the selected cell has warned, or all if no cell is selected. */
function selectWarnedLines() {
  const cellId = getParameter("cell");
  if (!cellsById.has(cellId)) {
    return data.warnings;
  }
  return data.warnings.filter((line) => line.cells.includes(cellId));
}

/** Render notes on the warnings that were not recorded, or for which the page had no room. */
function renderMissingWarningNotes() {
  const notes = [];
  if (data.cells.some((cell) => cell.earlier !== null)) {
    notes.push(renderNote("These are only the warnings of this run's cells."));
  }
  const incompleteCells = data.cells.filter((cell) => cell.more_warnings && cell.earlier === null);
  if (incompleteCells.length > 0) {
    const links = renderCellLinks(incompleteCells.map((cell) => cell.id));
    notes.push(renderNote("There may be more in ", links, ", whose list or log is cut short."));
  }
  const omittedCount = data.warning_count - data.warnings.length;
  if (omittedCount > 0) {
    notes.push(renderNote(`results.json has those of ${formatNumber(omittedCount)} more lines.`));
  }
  return notes;
}

/**
 * Render first the warnings that only some cells give, and then those that all cells give.
 * @param {WarnedLine[]} warnedLines
 */
function renderWarningLists(warnedLines) {
  if (warnedLines.length === 0) {
    return renderNote("No warning is recorded.");
  }
  const specificLines = warnedLines.filter((line) => !line.everywhere);
  const commonLines = warnedLines.filter((line) => line.everywhere);
  const specificList = renderPagedList(specificLines, renderCellSpecificWarning, {
    name: "warnings",
    pageSize: 20,
  });
  const commonList = renderPagedList(commonLines, renderWarningMessages, { name: "others" });
  return [
    renderSection("In only some cells", specificList),
    renderSection("In every cell that was built", commonList),
  ];
}

/**
 * Render the warnings about a line, the cells that gave them, and the code around the line.
 * @param {WarnedLine} line
 */
function renderCellSpecificWarning(line) {
  const commonTrait = line.where && `: where ${line.where}`;
  return [
    renderWarningMessages(line),
    renderNote("Only in ", renderCellLinks(line.cells), commonTrait),
    renderSourceSnippet(line.location),
  ];
}

/**
 * Render each warning about a line, with the compiler flag that controls it.
 * @param {WarnedLine} line
 */
export function renderWarningMessages(line) {
  return line.warnings.map((warning) => {
    const fileAndLine = renderCode(renderWrappable(line.location));
    const flag = createElement("span", { class: "id dim" }, warning.flag);
    return renderParagraph(fileAndLine, `: ${warning.message} `, flag);
  });
}
