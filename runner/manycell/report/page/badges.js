// This module gives each status a symbol and a colour, so that neither has to be read alone.
//
// A "status" here is also a test's outcome, the kind of a problem, or the kind of a change.
import { removeDuplicates } from "./arrays.js";
import { createElement, joinChildren } from "./dom.js";
import { formatStatus } from "./format.js";

/** @typedef {{symbol: string, className: string}} StatusStyle */

/** @type {StatusStyle} */
const FAILURE_STYLE = { symbol: "✗", className: "bad" };

/** @type {Record<string, StatusStyle>} */
const STATUS_STYLES = {
  passed: { symbol: "✓", className: "good" },
  fixed: { symbol: "✓", className: "good" },
  faster: { symbol: "↓", className: "good" },
  slower: { symbol: "↑", className: "doubtful" },
  unchanged: { symbol: "=", className: "absent" },
  inconclusive: { symbol: "?", className: "doubtful" },
  error: { symbol: "!", className: "bad" },
  crashed: { symbol: "↯", className: "bad" },
  timeout: { symbol: "T", className: "bad" },
  missing: { symbol: "?", className: "bad" },
  flaky: { symbol: "≈", className: "doubtful" },
  partial: { symbol: "◐", className: "doubtful" },
  interrupted: { symbol: "‖", className: "doubtful" },
  skipped: { symbol: "–", className: "absent" },
  xfailed: { symbol: "x", className: "absent" },
  not_run: { symbol: "·", className: "absent" },
  built: { symbol: "▢", className: "absent" },
};

/**
 * Return the symbol and the CSS class of a status. Any status that is not listed is a failure.
 * @param {string} status
 */
export function getStatusStyle(status) {
  return STATUS_STYLES[status] ?? FAILURE_STYLE;
}

/**
 * Return whether a status is a kind of failure.
 * @param {string} status
 */
export function isFailureStatus(status) {
  return getStatusStyle(status).className === FAILURE_STYLE.className;
}

/**
 * Render a status as its symbol and a label, in its colour.
 * @param {string} status
 * @param {string} label
 */
export function renderBadge(status, label = formatStatus(status)) {
  const { symbol, className } = getStatusStyle(status);
  return createElement("span", { class: `badge ${className}` }, `${symbol} ${label}`);
}

/**
 * Render a line that explains the symbol of each status in a table.
 * @param {string[]} statuses
 */
export function renderLegend(statuses) {
  const badges = removeDuplicates(statuses).map((status) => renderBadge(status));
  return createElement("p", { class: "legend" }, joinChildren(badges, " "));
}
