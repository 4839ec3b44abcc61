// This module renders the view #problems, the first screen: the problems beside the cells.
import { renderBadge } from "./badges.js";
import { renderChange } from "./changes.js";
import { data, getTest } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { renderGrid } from "./grid.js";
import { renderCellLinks, renderLink } from "./links.js";
import { appendFirstPage, renderPagedList } from "./paging.js";
import { renderNote, renderSection, renderTitle, renderUnbroken } from "./parts.js";
import { renderProblemDetails, renderProblemLink } from "./problem.js";
import { renderVerdictsHint } from "./verdicts.js";

/** @import { Problem, Shortfall } from "./data.js" */
/** @import { Child } from "./dom.js" */

const CELL_LINKS_PER_SHORTFALL = 2;

/** Render the first screen. Without problems, the notes move into their place. */
export function renderOverview() {
  const grid = renderSection("Cells", renderGrid());
  const notes = [
    renderVerdictsHint(),
    renderShortfalls(),
    renderRecentChanges(),
    renderWarningsHint(),
  ];
  if (data.problem_count + data.earlier_problem_count === 0) {
    return renderTwoColumns([renderTitle("No test or stage failed"), notes], grid);
  }
  const title = renderTitle(describeProblemCounts());
  return renderTwoColumns([title, renderProblemIndex(), renderProblemArticles()], [grid, notes]);
}

/** Return how many problems the run has, and how many more the earlier results have. */
function describeProblemCounts() {
  if (data.earlier_problem_count === 0) {
    return formatCount(data.problem_count, "problem");
  }
  const own = data.problem_count === 0 ? "No problem" : formatCount(data.problem_count, "problem");
  return `${own} in this run, and ${formatNumber(data.earlier_problem_count)} in earlier results`;
}

/**
 * Render the layout of the first screen.
 * @param {Child} mainContent
 * @param {Child} sideContent
 */
function renderTwoColumns(mainContent, sideContent) {
  const mainColumn = createElement("div", {}, mainContent);
  const sideColumn = createElement("div", {}, sideContent);
  return createElement("div", { class: "overview" }, mainColumn, sideColumn);
}

/** Render a line for each problem, or nothing if there is only one. */
function renderProblemIndex() {
  if (data.problems.length <= 1) {
    return null;
  }
  const paging = { name: "titles", pageSize: 8 };
  const list = renderPagedList(data.problems, renderProblemSummary, paging);
  return createElement("div", { class: "index" }, list);
}

/**
 * Render a problem in one line: its error as a link, and where it occurred.
 * @param {Problem} problem
 */
export function renderProblemSummary(problem) {
  const { cells } = problem;
  const cellWords = cells.length > 1 ? formatCount(cells.length, "cell") : cells[0];
  const whereabouts = [renderProblemOrigin(problem), " in ", renderUnbroken(cellWords)];
  if (problem.earlier === null && problem.earlier_cells.length > 0) {
    whereabouts.push(` (${formatNumber(problem.earlier_cells.length)} earlier)`);
  }
  return [renderProblemLink(problem), createElement("span", { class: "dim" }, whereabouts)];
}

/**
 * Render the line of code at which a problem occurred, or its tests if no line is known.
 * @param {Problem} problem
 */
function renderProblemOrigin({ place, error, tests }) {
  if (place) {
    // A compiler's error already starts with the place.
    return error.includes(place) ? null : [" at ", renderWrappable(place)];
  }
  if (tests.length > 1) {
    return [" in ", formatCount(tests.length, "test"), ","];
  }
  if (tests.length === 1) {
    return [" in ", renderWrappable(getTest(tests[0]).id), ","];
  }
  return null;
}

/** Render each problem with its most important details. */
function renderProblemArticles() {
  const container = createElement("div");
  const problemIndexes = [...data.problems.keys()];
  const paging = { name: "problems", pageSize: 20 };
  const footer = appendFirstPage(container, problemIndexes, renderProblemArticle, paging);

  const storedCount = data.problems.length;
  const truncationNote =
    data.problem_count + data.earlier_problem_count > storedCount &&
    renderNote(`The page holds the worst ${formatNumber(storedCount)}, and results.json all.`);
  return [container, footer, truncationNote];
}

/**
 * Render one problem under its own heading.
 * @param {number} problemIndex
 */
function renderProblemArticle(problemIndex) {
  const heading = renderProblemLink(data.problems[problemIndex]);
  const details = renderProblemDetails(problemIndex, { isInFull: false });
  return createElement("article", {}, renderSection(heading, details));
}

/** Render the section with the cells that did not run fully, if there are any. */
function renderShortfalls() {
  const list = renderPagedList(data.shortfalls, renderShortfall, { name: "reasons", pageSize: 6 });
  return renderSection("Not run", list);
}

/**
 * Render one reason why cells did not run fully, with those cells.
 * @param {Shortfall} shortfall
 */
function renderShortfall([status, reason, cellIds]) {
  return [
    renderBadge(status),
    " ",
    renderCellLinks(cellIds, CELL_LINKS_PER_SHORTFALL),
    renderNote(renderWrappable(reason)),
  ];
}

/** Render the section with the first few changes since earlier runs, if there are any. */
function renderRecentChanges() {
  const list = renderPagedList(data.changes, renderChange, { name: "changes", pageSize: 4 });
  return renderSection("Changes", list);
}

/** Render a link to the compiler warnings, if there are any that only some cells give. */
function renderWarningsHint() {
  const warnedLines = data.warnings.filter((line) => !line.everywhere);
  if (warnedLines.length === 0) {
    return null;
  }
  const lineCount = formatCount(warnedLines.length, "line");
  const text = `${lineCount} with a warning that only some cells give`;
  return renderSection("Warnings", renderLink("#warnings", text));
}
