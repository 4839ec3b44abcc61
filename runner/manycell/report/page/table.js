// This module renders tables.
import { createElement } from "./dom.js";
import { appendFirstPage } from "./paging.js";

/** @import { Child, Children } from "./dom.js" */
/** @import { Paging } from "./paging.js" */

/**
 * Render the header of a column.
 * @param {Child} content
 * @param {string} className
 */
export function renderColumnHeader(content, className = "") {
  return createElement("th", { scope: "col", class: className }, content);
}

/**
 * Render the header of a row.
 * @param {Children} children
 */
export function renderRowHeader(...children) {
  return createElement("th", { scope: "row" }, children);
}

/**
 * Render a table with a row for each item, in a frame that scrolls while the headers stay in view.
 * @template Item
 * @param {Child} headers
 * @param {Item[]} items
 * @param {(item: Item) => Child} renderRow It returns the `th` and `td` elements of one row.
 * @param {Paging} paging Its name is also a CSS class of the frame.
 */
export function renderTable(headers, items, renderRow, paging) {
  const head = createElement("thead", {}, createElement("tr", {}, headers));
  const body = createElement("tbody");
  const footer = appendFirstPage(
    body,
    items,
    (item) => createElement("tr", {}, renderRow(item)),
    paging,
  );
  const frameAttributes = {
    class: `frame ${paging.name}`,
    tabindex: 0,
    role: "region",
    "aria-label": `The ${paging.name}`,
  };
  const frame = createElement("div", frameAttributes, createElement("table", {}, head, body));
  return [frame, footer];
}
