// This module renders the view #changes, which shows what differs from earlier runs.
import { buildAddress } from "./address.js";
import { renderBadge } from "./badges.js";
import { data, findTestIndex } from "./data.js";
import { renderWrappable } from "./dom.js";
import { renderCellLinks, renderLink, renderLogLink, renderTestLink } from "./links.js";
import { renderPagedList } from "./paging.js";
import { renderNote, renderSection, renderTitle } from "./parts.js";
import { renderRunName } from "./runs.js";
import { getFamilyName } from "./timings.js";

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
    return renderNote("No test and no stage has another result than when it last ran.");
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
  const cellLinks = renderCellLinks(change.cells, CELL_LINKS_PER_CHANGE);
  const since = change.since !== null && [", ", renderRunName(change.since, change.when)];
  return [
    renderBadge(change.kind),
    " ",
    renderChangeSubject(change),
    renderNote("in ", cellLinks, since),
  ];
}

/**
 * Render the name of the benchmark, test or stage that has changed, as a link if possible.
 * @param {Change} change
 */
function renderChangeSubject({ kind, suite, name, cells }) {
  if (kind === "slower" || kind === "faster") {
    const href = buildAddress("benchmarks", { name: getFamilyName(name) });
    return renderLink(href, renderWrappable(name));
  }
  if (suite) {
    return renderTestLink(findTestIndex(suite, name), cells[0]);
  }
  return renderLogLink(cells[0], name, name) ?? name;
}

/**
 * Render a flaky test, with the evidence that it is flaky.
 * @param {number} testIndex
 */
function renderFlakyTest(testIndex) {
  return [renderTestLink(testIndex), renderNote(data.flaky[testIndex])];
}
