// This module renders the links from one view to another, and to the files beside the page.
import { buildAddress } from "./address.js";
import { findStage, getTest } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { renderInlineList } from "./paging.js";
import { renderCode, renderNote, renderTitle } from "./parts.js";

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
 * Render a cell's id as a link to its view.
 * @param {string} cellId
 */
export function renderCellLink(cellId) {
  const href = buildAddress("cell", { id: cellId });
  return createElement("a", { class: "id", href }, cellId);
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
  const name = renderCode(renderWrappable(getTest(testIndex).id));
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
 * Render the view for a link that leads to something that the report does not have.
 * @param {string} noun The kind of thing that was asked for, such as "cell".
 */
export function renderNotFound(noun) {
  return [
    renderTitle(`This report has no such ${noun}`),
    renderNote("The link may be from another run. ", renderLink("#problems", "See the problems.")),
  ];
}
