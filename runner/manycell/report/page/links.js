// This module renders the links from one view to another, and to the files beside the page.
import { buildAddress } from "./address.js";
import { cellsById, findStage, getTest, sharedTestIds } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { formatCellMarks, formatMarks, renderMarks } from "./marks.js";
import { renderInlineList } from "./paging.js";
import { renderCode, renderNote, renderTitle } from "./parts.js";

/** @import { Failure } from "./data.js" */
/** @import { Children } from "./dom.js" */

/**
 * Render a link.
 * @param {string} href
 * @param {Children} children
 */
export function renderLink(href, ...children) {
  return createElement("a", { href }, children);
}

/**
 * Return a relative path with the characters escaped that have a meaning in a URL.
 * @param {string} path
 */
export function encodePath(path) {
  return path.split("/").map(encodeURIComponent).join("/");
}

/**
 * Render a cell's id as a link to its view, with the marks of a result in it.
 * @param {string} cellId
 * @param {string} [marks] By default they are those of the cell's own result.
 */
export function renderCellLink(cellId, marks) {
  const cell = cellsById.get(cellId);
  const link = createElement(
    "a",
    { class: "id", href: buildAddress("cell", { id: cellId }) },
    cellId,
  );
  return [link, renderMarks(marks ?? (cell ? formatCellMarks(cell) : ""))];
}

/**
 * Render a link to a cell that has a failure, with the marks of that failure.
 * @param {string} cellId
 * @param {number?} earlier
 */
export function renderFailedCellLink(cellId, earlier) {
  const isAllowed = cellsById.get(cellId)?.allow_failure ?? false;
  return renderCellLink(cellId, formatMarks({ earlier, cached: false }, isAllowed));
}

/**
 * Render links to the first few of some cells, and a button that shows the others.
 * @param {string[]} cellIds
 * @param {number} [limit]
 */
export function renderCellLinks(cellIds, limit) {
  return renderInlineList(cellIds, renderCellLink, limit);
}

/**
 * Return the address of a test's view.
 * @param {number} testIndex
 * @param {string} [cellId] The cell whose failure the view should show.
 */
export function buildTestAddress(testIndex, cellId) {
  const { suite, id } = getTest(testIndex);
  return buildAddress("test", { suite, id, cell: cellId });
}

/**
 * Render a test's id as a link to its view.
 * @param {number} testIndex
 * @param {string} [cellId] The cell whose failure the view should show.
 */
export function renderTestLink(testIndex, cellId) {
  const { suite, id } = getTest(testIndex);
  const name = renderCode(renderWrappable(sharedTestIds.has(id) ? `${id} (${suite})` : id));
  return renderLink(buildTestAddress(testIndex, cellId), name);
}

/**
 * Render a link to a stage's log, or nothing if the stage has no log.
 * @param {string} cellId
 * @param {string} stageName
 * @param {string} text
 */
export function renderLogLink(cellId, stageName, text = "Log") {
  const stage = findStage(cellId, stageName);
  if (!stage?.log) {
    return null;
  }
  return renderLink(buildAddress("log", { cell: cellId, stage: stageName }), text);
}

/**
 * Render a link that opens a log at a failure, or nothing if the failure has no log.
 * @param {Failure} failure
 * @param {string} text
 */
export function renderFailureLogLink({ cell, stage, test, log }, text = "Log") {
  if (!log) {
    return null;
  }
  const testId = test === null ? undefined : getTest(test).id;
  return renderLink(buildAddress("log", { cell, stage, test: testId }), text);
}

/**
 * Render the view for a link that leads to something that the report does not have.
 * @param {string} noun The kind of thing that was asked for, such as "cell".
 */
export function renderNotFound(noun) {
  return [
    renderTitle(`This report has no such ${noun}`),
    renderNote("The link may be from another run. ", renderLink("#problems", "See the problems.")),
  ];
}
