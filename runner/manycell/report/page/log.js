// This module renders the view #log?cell=ID&stage=NAME&test=ID, which opens a log at a test's
// failure. Without a test, it opens at the first error.
//
// The page holds only passages of each failed stage's log. The rest is in a file beside it.
import { getParameter, replaceParameters } from "./address.js";
import { renderBadge } from "./badges.js";
import { data, embeddedLogsByPath, findStage, getTest } from "./data.js";
import { createElement, renderWrappable, replaceContent } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import {
  encodePath,
  renderCellLink,
  renderFailedCellLink,
  renderLink,
  renderNotFound,
} from "./links.js";
import { renderEarlierRun } from "./marks.js";
import {
  renderCode,
  renderNote,
  renderNumberedLines,
  renderParagraph,
  renderTitle,
} from "./parts.js";

/** @import { Failure } from "./data.js" */

const MAX_SHOWN_LINES = 400;
const MAX_LINES_BEFORE_MARK = 100;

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
  const stageName = getParameter("stage");
  const testId = getParameter("test");
  const failure = findLoggedFailure(cellId, stageName, testId);
  const stage = findStage(cellId, stageName);
  if (failure) {
    return renderFailureLog(failure);
  }
  if (!stage?.log || testId) {
    return renderNotFound("log");
  }
  return [
    renderTitle(renderBadge(stage.status), ` ${stage.name} in `, renderCellLink(cellId)),
    renderLog(stage.log, embeddedLogsByPath.get(stage.log)?.error_line ?? 0),
  ];
}

/**
 * Return the failure of a test in a stage, or else that of the stage itself, if it has a log.
 * @param {string} cellId
 * @param {string} stageName
 * @param {string} testId
 */
function findLoggedFailure(cellId, stageName, testId) {
  return data.failures.find(({ cell, stage, test, log }) => {
    const failedId = test === null ? "" : getTest(test).id;
    return log && cell === cellId && stage === stageName && failedId === testId;
  });
}

/**
 * Render the log of a failure, opened where it tells of it.
 * @param {Failure} failure
 */
function renderFailureLog({ cell, stage, test, log, log_line, earlier }) {
  const parts = [
    renderTitle(renderBadge("failed"), ` ${stage} in `, renderFailedCellLink(cell, earlier)),
    earlier !== null && renderNote("This log is from ", renderEarlierRun(earlier), "."),
  ];
  const embedded = embeddedLogsByPath.get(log);
  if (test === null) {
    return [parts, renderLog(log, embedded?.error_line ?? 0)];
  }
  const name = renderCode(renderWrappable(getTest(test).id));
  if (log_line === null) {
    // The first error would be that of another test.
    return [parts, renderNote("The log has no line about ", name, "."), renderLog(log, 0)];
  }
  return [parts, renderNote("At ", name), renderLog(log, log_line)];
}

/**
 * Render a link to a log file, and as much of the log as the page has or can fetch.
 * @param {string} path
 * @param {number} markedLine The number of the line at which it opens, or 0 for its start.
 */
function renderLog(path, markedLine) {
  const url = `./${encodePath(path)}`;
  const excerpt = getLogExcerpt(path, markedLine);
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
      errorLineNumber: markedLine,
      totalLineCount: lines.length,
    });
    container.querySelector("pre")?.focus({ preventScroll: true });
    button.remove();
  }
  button.addEventListener("click", showWholeLog);

  if (excerpt) {
    drawLogExcerpt(container, excerpt);
  } else if (!canFetch) {
    const advice = markedLine
      ? `The page is full. Open the file at line ${formatNumber(markedLine)}.`
      : "The page holds only the logs of failed stages. Open the file.";
    container.append(renderNote(advice));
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
 * Return the lines around one line of a log, or null if the page does not hold that line.
 * @param {string} path
 * @param {number} markedLine For 0, the first lines that the page holds are returned.
 * @returns {LogExcerpt | null}
 */
function getLogExcerpt(path, markedLine) {
  const log = embeddedLogsByPath.get(path);
  const passage = log?.passages.find(([first, lines]) => markedLine < first + lines.length);
  if (!log || !passage || (markedLine > 0 && markedLine < passage[0])) {
    return null;
  }
  const [first, lines] = passage;
  const latestStart = lines.length - MAX_SHOWN_LINES;
  const start = Math.max(Math.min(markedLine - first - MAX_LINES_BEFORE_MARK, latestStart), 0);
  return {
    lines: lines.slice(start, start + MAX_SHOWN_LINES),
    firstLineNumber: first + start,
    errorLineNumber: markedLine,
    totalLineCount: log.total_lines,
  };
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
