// This module renders lists that show only their start, which keeps a large report quick.
import { getParameter, replaceParameters } from "./address.js";
import { appendContent, createElement, joinChildren } from "./dom.js";
import { formatNumber } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * The settings of a list that has a "Show more" button.
 * @typedef {object} Paging
 * @property {string} name The plural noun for the items. The address keeps their count under it.
 * @property {number} [pageSize] The number of items to show at first.
 */

const DEFAULT_PAGE_SIZE = 50;
const DEFAULT_INLINE_LIMIT = 4;

/**
 * Append the first items to a container, and return a footer whose button doubles their number.
 *
 * The result is null if all items are shown.
 * @template Item
 * @param {HTMLElement} container
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} renderItem
 * @param {Paging} paging
 */
export function appendFirstPage(container, items, renderItem, paging) {
  const { name, pageSize = DEFAULT_PAGE_SIZE } = paging;
  const countInAddress = Number.parseInt(getParameter(name), 10) || 0;
  let shownCount = Math.max(countInAddress, pageSize);
  appendContent(container, items.slice(0, shownCount).map(renderItem));
  if (shownCount >= items.length) {
    return null;
  }

  const countLabel = createElement("span");
  const button = createElement("button", {}, `Show more ${name}`);
  const footer = createElement("p", { class: "cut" }, countLabel, button);

  /** Say how many items are shown, or hide the footer once all of them are. */
  function updateFooter() {
    const total = formatNumber(items.length);
    countLabel.textContent = `These are ${formatNumber(shownCount)} of ${total}. `;
    footer.hidden = shownCount >= items.length;
  }

  /** Show as many items again, and move the focus to the first new one. */
  function showMoreItems() {
    const newElements = items.slice(shownCount, shownCount * 2).map(renderItem);
    appendContent(container, newElements);
    shownCount *= 2;
    replaceParameters({ [name]: shownCount });
    updateFooter();
    newElements[0].tabIndex = -1;
    newElements[0].focus();
  }

  button.addEventListener("click", showMoreItems);
  updateFooter();
  return footer;
}

/**
 * Render a list with one item on each line and a "Show more" button, or nothing if it is empty.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} renderItem
 * @param {Paging} paging
 */
export function renderPagedList(items, renderItem, paging) {
  if (items.length === 0) {
    return null;
  }
  const list = createElement("ul", { class: "list" });
  const footer = appendFirstPage(
    list,
    items,
    (item) => createElement("li", {}, renderItem(item)),
    paging,
  );
  return [list, footer];
}

/**
 * Render the first few items within a sentence, as in "a, b and 7 more", where the end is a button.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} renderItem
 * @param {number} limit
 */
export function renderInlineList(items, renderItem, limit = DEFAULT_INLINE_LIMIT) {
  // A button for a single item would take as much room as the item.
  if (items.length <= limit + 1) {
    return renderWithCommas(items, renderItem);
  }
  const shownItems = items.slice(0, limit);
  const hiddenItems = items.slice(limit);
  const label = `${formatNumber(hiddenItems.length)} more`;
  const button = createElement("button", { class: "link" }, label);
  button.addEventListener("click", () => {
    const rest = createElement("span", { tabindex: -1 }, renderWithCommas(hiddenItems, renderItem));
    button.replaceWith(rest);
    rest.focus();
  });
  return [renderWithCommas(shownItems, renderItem), " and ", button];
}

/**
 * Render items with commas between them.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} renderItem
 */
function renderWithCommas(items, renderItem) {
  const children = items.map((item) => renderItem(item));
  return joinChildren(children, ", ");
}
