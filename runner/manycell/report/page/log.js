// This module renders the view #log?cell=ID&stage=NAME, which opens a log at its first error.
//
// The page holds only an excerpt of each failed stage's log. The rest is in a file beside it.
import { getParameter, replaceParameters } from "./address.js";
import { renderBadge } from "./badges.js";
import { findStage, logPartsByPath } from "./data.js";
import { createElement, renderWrappable, replaceContent } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { encodePath, renderCellLink, renderLink, renderNotFound } from "./links.js";
import { renderNote, renderNumberedLines, renderParagraph, renderTitle } from "./parts.js";

/**
 * Consecutive lines of a log, which may be all of it. Lines are numbered from 1.
 * @typedef {object} LogExcerpt
 * @property {string[]} lines
 * @property {number} firstLineNumber
 * @property {number} errorLineNumber The line to highlight, or 0 for none.
 * @property {number} totalLineCount The length of the whole log.
 */

/** Render the log that the address names. */
export function renderLogView() {
  const cellId = getParameter("cell");
  const stage = findStage(cellId, getParameter("stage"));
  if (!stage?.log) {
    return renderNotFound("log");
  }
  const title = renderTitle(
    renderBadge(stage.status),
    ` ${stage.name} in `,
    renderCellLink(cellId),
  );
  return [title, renderLog(stage.log)];
}

/**
 * Render a link to a log file, and as much of the log as the page has or can fetch.
 * @param {string} path
 */
function renderLog(path) {
  const url = `./${encodePath(path)}`;
  const excerpt = getLogExcerpt(path);
  // Browsers let no page read another file from the disk.
  const canFetch = location.protocol !== "file:";

  const container = createElement("div", { class: "log" });
  const errorMessage = createElement("span", { role: "status" });
  const button = createElement("button", {}, "Show the whole log");

  /** Replace the excerpt with the whole file. */
  async function showWholeLog() {
    if (excerpt) {
      replaceParameters({ whole: 1 });
    }
    const lines = await fetchLines(url);
    if (!lines) {
      replaceContent(errorMessage, " The file is not beside this page.");
      return;
    }
    drawLogExcerpt(container, {
      lines,
      firstLineNumber: 1,
      errorLineNumber: excerpt?.errorLineNumber ?? 0,
      totalLineCount: lines.length,
    });
    container.querySelector("pre")?.focus({ preventScroll: true });
    button.remove();
  }
  button.addEventListener("click", showWholeLog);

  if (excerpt) {
    drawLogExcerpt(container, excerpt);
  } else if (!canFetch) {
    container.append(renderNote("The page holds only the logs of failed stages. Open the file."));
  }
  if (canFetch && (!excerpt || getParameter("whole"))) {
    showWholeLog();
  }

  const canShowMore = canFetch && excerpt !== null && !isWholeLog(excerpt);
  const fileLink = renderLink(url, renderWrappable(path));
  return [
    renderParagraph(canShowMore && [button, " "], "The file: ", fileLink, errorMessage),
    container,
  ];
}

/**
 * Return the part of a log that the page holds, or null if it holds none.
 * @param {string} path
 * @returns {LogExcerpt | null}
 */
function getLogExcerpt(path) {
  const part = logPartsByPath.get(path);
  if (!part) {
    return null;
  }
  const [firstLineNumber, lines, errorLineNumber, totalLineCount] = part;
  return { lines, firstLineNumber, errorLineNumber, totalLineCount };
}

/**
 * Return whether an excerpt has all lines of its log.
 * @param {LogExcerpt} excerpt
 */
function isWholeLog(excerpt) {
  return excerpt.lines.length >= excerpt.totalLineCount;
}

/**
 * Download a text file and return its lines, or null if that fails.
 * @param {string} url
 */
async function fetchLines(url) {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok) {
    return null;
  }
  const text = await response.text();
  const withoutFinalNewlines = text.replace(/\n+$/, "");
  return withoutFinalNewlines.split(/\r?\n/);
}

/**
 * Fill a container with lines of a log, scrolled so that the error is a third of the way down.
 * @param {HTMLElement} container
 * @param {LogExcerpt} excerpt
 */
function drawLogExcerpt(container, excerpt) {
  const block = renderNumberedLines(
    excerpt.lines,
    excerpt.firstLineNumber,
    excerpt.errorLineNumber,
  );
  replaceContent(container, renderNote(describeLineRange(excerpt)), block);
  // The block has a size only once the view has been put into the page.
  queueMicrotask(() => {
    const errorOffset = block.querySelector("mark")?.offsetTop ?? 0;
    block.scrollTop = errorOffset - block.clientHeight / 3;
  });
}

/**
 * Return the words that say which lines an excerpt has, such as "Lines 642 to 841 of 1,403".
 * @param {LogExcerpt} excerpt
 */
function describeLineRange(excerpt) {
  if (isWholeLog(excerpt)) {
    return `All ${formatCount(excerpt.totalLineCount, "line")}`;
  }
  const first = formatNumber(excerpt.firstLineNumber);
  const last = formatNumber(excerpt.firstLineNumber + excerpt.lines.length - 1);
  return `Lines ${first} to ${last} of ${formatNumber(excerpt.totalLineCount)}`;
}
