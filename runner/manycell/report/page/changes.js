// This module renders the view #changes, which shows what differs from earlier runs.
import { buildAddress } from "./address.js";
import { isFailureStatus, renderBadge } from "./badges.js";
import { cellsById, data, findTestIndex } from "./data.js";
import { joinChildren, renderWrappable } from "./dom.js";
import { renderCellLink, renderLink, renderLogLink, renderTestLink } from "./links.js";
import { formatMarks } from "./marks.js";
import { renderInlineList, renderPagedList } from "./paging.js";
import { renderCode, renderNote, renderSection, renderTitle } from "./parts.js";
import { renderRunName } from "./runs.js";
import { appendSuiteIfShared, nameFamily } from "./timings.js";

/** @import { Change } from "./data.js" */

const CELL_LINKS_PER_CHANGE = 2;

/** Render the changes since earlier runs, and the flaky tests. */
export function renderChangesView() {
  const changes = renderPagedList(data.changes, renderChange, { name: "changes" });
  const flakyTestIndexes = Object.keys(data.flaky).map(Number);
  const flakyTests = renderPagedList(flakyTestIndexes, renderFlakyTest, { name: "tests" });
  return [
    renderTitle("Changes"),
    changes ?? renderNoChangesNote(),
    renderSection("Flaky tests", flakyTests),
  ];
}

/** Render the note that says why there are no changes. */
function renderNoChangesNote() {
  const hasHistory = data.cells.some((cell) => cell.past.length > 0);
  if (hasHistory) {
    const hasProblems = data.problems.length > 0;
    const hint = hasProblems && " The problems were there before.";
    return renderNote("Nothing is newly failing or fixed.", hint);
  }
  return renderNote(
    "The reports folder has no earlier run of these cells. In CI, keep its history folder.",
  );
}

/**
 * Render what has changed, in which cells, and since when.
 * @param {Change} change
 */
export function renderChange(change) {
  const cellLinks = renderInlineList(
    change.cells,
    (cellId) => renderChangedCell(cellId, change),
    CELL_LINKS_PER_CHANGE,
  );
  const runIndex = change.first ?? change.since;
  const phrases = [
    ["in ", cellLinks],
    runIndex !== null && renderRunName(data.runs[runIndex], change.when),
    change.note,
  ];
  return [
    renderBadge(change.kind),
    " ",
    renderChangeSubject(change),
    renderNote(joinChildren(phrases, ", ")),
  ];
}

/**
 * Render a link to a cell that has a change, with the marks of the new result.
 * @param {string} cellId
 * @param {Change} change
 */
function renderChangedCell(cellId, { kind, earlier }) {
  if (isFailureStatus(kind) || earlier !== null) {
    const isAllowed = isFailureStatus(kind) && Boolean(cellsById.get(cellId)?.allow_failure);
    return renderCellLink(cellId, formatMarks({ earlier, cached: false }, isAllowed));
  }
  return renderCellLink(cellId);
}

/**
 * Render the name of the benchmark, test or stage that has changed, as a link if possible.
 * @param {Change} change
 */
function renderChangeSubject({ kind, suite, name, cells }) {
  if (kind === "slower" || kind === "faster") {
    const href = buildAddress("benchmarks", { name: nameFamily(suite, name) });
    return renderLink(href, renderWrappable(appendSuiteIfShared(name, suite)));
  }
  if (!suite) {
    return renderLogLink(cells[0], name, name) ?? name;
  }
  const testIndex = findTestIndex(suite, name);
  // A module that can be imported again has no record of its own.
  return testIndex === -1 ? renderCode(renderWrappable(name)) : renderTestLink(testIndex, cells[0]);
}

/**
 * Render a flaky test, with the evidence that it is flaky.
 * @param {number} testIndex
 */
function renderFlakyTest(testIndex) {
  return [renderTestLink(testIndex), renderNote(data.flaky[testIndex])];
}
