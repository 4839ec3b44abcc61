// This module renders the view #test?suite=SUITE&id=ID: one test, in each cell and in recent runs.
import { getParameter } from "./address.js";
import { moveToFront, removeDuplicates, sortNumbers } from "./arrays.js";
import { renderBadge, renderLegend } from "./badges.js";
import { renderCommand } from "./command.js";
import { currentRunIndex, data, findTestIndex } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { formatDuration, NO_BREAK_SPACE } from "./format.js";
import {
  buildTestAddress,
  renderCellLink,
  renderFailedCellLink,
  renderFailureLogLink,
  renderNotFound,
} from "./links.js";
import { findTestOrigin, formatMarks, renderEarlierRun } from "./marks.js";
import {
  formatTestMarks,
  getOutcomeName,
  groupCellsByOutcome,
  hasFailureLetter,
  hasFlakyLetter,
  NO_RECORD,
  renderOutcomeBadge,
  renderOutcomeSquare,
} from "./outcomes.js";
import { renderInlineList, renderPagedList } from "./paging.js";
import {
  renderNote,
  renderParagraph,
  renderSection,
  renderSourceSnippet,
  renderTitle,
} from "./parts.js";
import { renderFailureOutput, renderProblemLink } from "./problem.js";
import { formatRunLabel } from "./runs.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Cell, Failure } from "./data.js" */
/** @import { OutcomeGroup } from "./outcomes.js" */

/**
 * The outcome letters of one test in one cell, by the index of the run.
 * @typedef {{cell: Cell, lettersByRun: Map<number, string>, marksByRun: Map<number, string>}} TestHistory
 */

const MAX_HISTORY_RUNS = 20;
const MILLISECONDS_PER_SECOND = 1000;

/** Render the test that the address names. */
export function renderTestView() {
  const suite = getParameter("suite");
  const id = getParameter("id");
  const testIndex = findTestIndex(suite, id);
  if (testIndex === -1) {
    return renderNotFound("test");
  }
  const flakyEvidence = data.flaky[testIndex];
  const failures = data.failures.filter((failure) => failure.test === testIndex);
  const failedCells = data.cells.filter((cell) => hasFailureLetter(cell.outcomes[testIndex]));
  const areFailuresOmitted = failures.length < failedCells.length;
  return [
    renderTitle(renderWrappable(id)),
    renderNote(`In the suite ${suite}`),
    flakyEvidence && renderParagraph(renderBadge("flaky"), ` ${flakyEvidence}`),
    renderOutcomeGroups(testIndex, failures),
    renderSelectedFailure(failures),
    areFailuresOmitted &&
      renderNote("The page is full. results.json has the output of every failure."),
    renderSection("History", renderTestHistory(testIndex)),
  ];
}

/**
 * Render a line for each outcome of a test, with the cells in which it had that outcome.
 * @param {number} testIndex
 * @param {Failure[]} failures The test's failures whose output the page holds.
 */
function renderOutcomeGroups(testIndex, failures) {
  const idsWithOutput = new Set(failures.map((failure) => failure.cell));

  /**
   * Render a link to the test's failure in a cell or else to the cell, and the test's time there.
   * @param {Cell} cell
   */
  function renderCellWithTime(cell) {
    const link = idsWithOutput.has(cell.id)
      ? createElement("a", { class: "id", href: buildTestAddress(testIndex, cell.id) }, cell.id)
      : renderCellLink(cell.id, "");
    const { earlier } = findTestOrigin(cell, testIndex);
    const age =
      earlier !== null &&
      createElement("span", { class: "dim" }, ` at ${data.earlier[earlier].name}`);
    return [link, renderTestDuration(cell.milliseconds[testIndex]), age];
  }

  /**
   * Render one outcome, with its cells and its reason.
   * @param {OutcomeGroup} group
   */
  function renderGroup(group) {
    const { reason, cells } = group;
    const cellLinks = renderInlineList(cells, renderCellWithTime);
    return [renderOutcomeBadge(group), " in ", cellLinks, reason && renderNote(reason)];
  }

  const groups = groupCellsByOutcome(data.cells, testIndex);
  return renderPagedList(groups, renderGroup, { name: "results", pageSize: 10 });
}

/**
 * Render the time that a test took in brackets, or nothing if it was too short to measure.
 * @param {number} milliseconds
 */
function renderTestDuration(milliseconds) {
  if (milliseconds <= 0) {
    return null;
  }
  const duration = formatDuration(milliseconds / MILLISECONDS_PER_SECOND);
  return createElement("span", { class: "dim id" }, `${NO_BREAK_SPACE}(${duration})`);
}

/**
 * Render in full the failure in the cell that the address names, or else the first failure.
 * @param {Failure[]} failures
 */
function renderSelectedFailure(failures) {
  if (failures.length === 0) {
    return null;
  }
  const cellId = getParameter("cell");
  const failure = failures.find((candidate) => candidate.cell === cellId) ?? failures[0];
  const heading = ["In ", renderFailedCellLink(failure.cell, failure.earlier)];
  const problemLink = renderProblemLink(data.problems[failure.problem]);
  const locations = removeDuplicates([failure.place, failure.location]);
  return renderSection(heading, [
    renderParagraph("Its problem, with what is known of the cause: ", problemLink),
    failure.earlier !== null &&
      renderNote("This result is from ", renderEarlierRun(failure.earlier), "."),
    locations.map((place) => renderSourceSnippet(place, failure.earlier)),
    renderFailureOutput(failure),
    renderCommand("Rerun", failure.rerun),
    renderParagraph(renderFailureLogLink(failure)),
  ]);
}

/**
 * Render a table of a test's outcomes, with a row for each cell and a column for each recent run.
 * @param {number} testIndex
 */
function renderTestHistory(testIndex) {
  const histories = data.cells.map((cell) => collectTestHistory(cell, testIndex));
  const runIndexes = chooseRecentRuns(histories);
  if (runIndexes.length < 2) {
    return renderNote("The reports folder has no earlier run of these cells.");
  }
  const headers = [renderColumnHeader("Cell"), runIndexes.map(renderRunHeader)];
  const table = renderTable(
    headers,
    moveToFront(histories, hasEverFailed),
    (testHistory) => renderHistoryRow(testHistory, runIndexes),
    { name: "cells", pageSize: 20 },
  );
  const letters = histories.flatMap((testHistory) => listLetters(testHistory, runIndexes));
  return [
    renderNote(
      `The last ${runIndexes.length} runs, newest first. A + marks uncommitted changes,`,
      " and brackets a cached result or an allowed failure.",
    ),
    table,
    renderLegend(letters.map(getOutcomeName)),
  ];
}

/**
 * Return a test's outcomes in a cell, in this run and in the earlier ones.
 * @param {Cell} cell
 * @param {number} testIndex
 * @returns {TestHistory}
 */
function collectTestHistory(cell, testIndex) {
  const lettersByRun = new Map();
  const marksByRun = new Map();
  for (const [runIndex, textIndex, cached, isAllowed] of cell.past) {
    const letter = data.texts[textIndex][testIndex];
    lettersByRun.set(runIndex, letter);
    marksByRun.set(
      runIndex,
      formatMarks({ earlier: null, cached }, isAllowed && hasFailureLetter(letter)),
    );
  }
  const isFromThisRun = findTestOrigin(cell, testIndex).earlier === null;
  lettersByRun.set(currentRunIndex, isFromThisRun ? cell.outcomes[testIndex] : NO_RECORD);
  marksByRun.set(currentRunIndex, isFromThisRun ? formatTestMarks(cell, testIndex) : "");
  return { cell, lettersByRun, marksByRun };
}

/**
 * Return the indexes of the latest runs in which any of the cells ran, the newest first.
 * @param {TestHistory[]} histories
 */
function chooseRecentRuns(histories) {
  const runIndexes = histories.flatMap((testHistory) => [...testHistory.lettersByRun.keys()]);
  const newestFirst = sortNumbers(removeDuplicates(runIndexes)).reverse();
  return newestFirst.slice(0, MAX_HISTORY_RUNS);
}

/**
 * Return whether a test has failed in any run of a cell, even if it then passed on a retry.
 * @param {TestHistory} testHistory
 */
function hasEverFailed(testHistory) {
  const letters = [...testHistory.lettersByRun.values()].join("");
  return hasFailureLetter(letters) || hasFlakyLetter(letters);
}

/**
 * Return a test's outcome letter in each of some runs.
 * @param {TestHistory} testHistory
 * @param {number[]} runIndexes
 */
function listLetters(testHistory, runIndexes) {
  return runIndexes.map((runIndex) => testHistory.lettersByRun.get(runIndex) ?? NO_RECORD);
}

/**
 * Render the header of a run's column.
 * @param {number} runIndex
 */
function renderRunHeader(runIndex) {
  const label = runIndex === currentRunIndex ? "this run" : formatRunLabel(runIndex);
  return renderColumnHeader(label, "upright");
}

/**
 * Render a cell's row in the table of a test's history.
 * @param {TestHistory} testHistory
 * @param {number[]} runIndexes
 */
function renderHistoryRow(testHistory, runIndexes) {
  const letters = listLetters(testHistory, runIndexes);
  const squares = runIndexes.map((runIndex, column) =>
    renderOutcomeSquare(
      letters[column],
      data.runs[runIndex].name,
      testHistory.marksByRun.get(runIndex) ?? "",
    ),
  );
  return [renderRowHeader(renderCellLink(testHistory.cell.id, "")), squares];
}
