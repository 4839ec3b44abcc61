// This module renders one problem: its error, its cells, its cause, its code and its commands.
//
// The view #problem?id=ID shows a problem in full, and the first screen shows it in short.
import { buildAddress, getParameter } from "./address.js";
import { renderBadge } from "./badges.js";
import { renderCommand } from "./command.js";
import { cellsById, data, findSnippet } from "./data.js";
import { createElement, joinChildren, renderMatches, renderWrappable } from "./dom.js";
import { formatCount, formatNumber, truncate } from "./format.js";
import {
  renderCellLink,
  renderFailedCellLink,
  renderFailureLogLink,
  renderLink,
  renderNotFound,
  renderTestLink,
} from "./links.js";
import { appendMarks, formatMarks, renderEarlierRun } from "./marks.js";
import { renderInlineList, renderPagedList } from "./paging.js";
import {
  renderBold,
  renderCode,
  renderFoldable,
  renderNote,
  renderOutput,
  renderParagraph,
  renderSection,
  renderSourceSnippet,
  renderTitle,
} from "./parts.js";
import { renderRunName } from "./runs.js";
import { renderWarningMessages } from "./warnings.js";

/** @import { Failure, Finding, OtherError, Problem } from "./data.js" */
/** @import { Child } from "./dom.js" */

const MAX_ERROR_LINE_LENGTH = 300;
const TEST_LINKS_PER_PROBLEM = 2;
const FINDINGS_IN_SHORT_PROBLEM = 4;
const OTHER_ERRORS_IN_SHORT_PROBLEM = 2;
// This matches `code` in a message, and captures it without its backticks.
const CODE_IN_BACKTICKS = /`([^`]+)`/;

/** @type {Record<string, string>} */
const LABELS_BY_FINDING_KIND = { remedy: "Fix", flaky: "Flaky", unexplained: "Tried" };

/** Render the problem that the address names, with all of its failures. */
export function renderProblemView() {
  const id = getParameter("id");
  const problemIndex = data.problems.findIndex((candidate) => candidate.id === id);
  if (problemIndex === -1) {
    return renderNotFound("problem");
  }
  const problem = data.problems[problemIndex];
  return [
    renderTitle(renderProblemBadge(problem), " ", renderErrorLine(problem)),
    renderProblemDetails(problemIndex, { isInFull: true }),
    renderFailureList(problemIndex),
  ];
}

/**
 * Render a problem's kind, and its error as a link to its view.
 * @param {Problem} problem
 */
export function renderProblemLink(problem) {
  const link = renderLink(buildProblemAddress(problem), renderErrorLine(problem));
  return [renderProblemBadge(problem), " ", link];
}

/**
 * Render a problem's kind, with a mark if it is an earlier one or an allowed one.
 * @param {Problem} problem
 */
function renderProblemBadge({ kind, earlier, is_allowed }) {
  return renderBadge(kind, appendMarks(kind, formatMarks({ earlier, cached: false }, is_allowed)));
}

/**
 * Return the address of a problem's view.
 * @param {Problem} problem
 */
function buildProblemAddress(problem) {
  return buildAddress("problem", { id: problem.id });
}

/**
 * Render a problem's error, short enough for a heading.
 * @param {Problem} problem
 */
function renderErrorLine(problem) {
  const error = problem.error || "no message";
  return renderWrappable(truncate(error, MAX_ERROR_LINE_LENGTH));
}

/**
 * Render everything that stands below a problem's heading.
 * @param {number} problemIndex
 * @param {{isInFull: boolean}} options In full, nothing is left out or folded away.
 */
export function renderProblemDetails(problemIndex, { isInFull }) {
  const problem = data.problems[problemIndex];
  const failure = data.failures[problemIndex];

  const wholeError = renderFoldable("The whole error", renderFailureOutput(failure));
  wholeError.open = isInFull || !findSnippet(problem.place, problem.earlier);
  const showsSecondSnippet = isInFull && failure.location !== problem.place;
  const logText = `Log of ${failure.stage} in ${failure.cell}`;
  return [
    renderScopeFacts(problem),
    renderHistoryFacts(problem, failure),
    renderCauseFacts(problem, { isInFull }),
    renderSourceSnippet(problem.place, problem.earlier),
    showsSecondSnippet && renderSourceSnippet(failure.location, problem.earlier),
    wholeError,
    renderCommand("Rerun", failure.rerun),
    renderCommand("Next", problem.explain),
    renderParagraph(renderFailureLogLink(failure, logText)),
  ];
}

/**
 * Render a "fact", which is one row of a problem's details with a label on its left.
 * @param {string} label
 * @param {Child} content
 */
function renderFact(label, content) {
  const body = createElement("div", {}, content);
  return createElement("div", { class: "fact" }, renderBold(label), body);
}

/**
 * Render the cells and the tests that have a problem.
 * @param {Problem} problem
 */
function renderScopeFacts({ cells, earlier_cells, tests }) {
  const earlierIds = new Set(earlier_cells);
  const cellLinks = renderInlineList(cells, (cellId) => {
    const isAllowed = cellsById.get(cellId)?.allow_failure;
    const marks = [earlierIds.has(cellId) && "earlier", isAllowed && "allowed"];
    return renderCellLink(cellId, marks.filter(Boolean).join(", "));
  });
  const facts = [renderFact(cells.length > 1 ? "Cells" : "Cell", cellLinks)];
  if (tests.length > 0) {
    const testLinks = renderInlineList(tests, renderTestLink, TEST_LINKS_PER_PROBLEM);
    facts.push(renderFact(tests.length > 1 ? "Tests" : "Test", testLinks));
  }
  return facts;
}

/**
 * Render what earlier runs say about a problem: when it last passed, and whether it is flaky.
 * @param {Problem} problem
 * @param {Failure} firstFailure
 */
function renderHistoryFacts(problem, firstFailure) {
  const facts = [];
  if (problem.earlier !== null) {
    facts.push(renderFact("Last run", renderEarlierRun(problem.earlier)));
  }
  if (problem.last_pass !== null) {
    const [runIndex, hadOtherOptions] = problem.last_pass;
    const note = hadOtherOptions && ", with other options";
    facts.push(renderFact("Last pass", [renderRunName(data.runs[runIndex]), note]));
  }
  if (firstFailure.test !== null && data.flaky[firstFailure.test]) {
    facts.push(renderFact("Flaky", data.flaky[firstFailure.test]));
  }
  return facts;
}

/**
 * Render the clues to a problem's cause: its findings, related warnings, and other errors.
 * @param {Problem} problem
 * @param {{isInFull: boolean}} options
 */
function renderCauseFacts(problem, { isInFull }) {
  let findings = problem.findings;
  let otherErrors = problem.other_errors;
  if (!isInFull) {
    findings = findings.slice(0, FINDINGS_IN_SHORT_PROBLEM);
    otherErrors = otherErrors.slice(0, OTHER_ERRORS_IN_SHORT_PROBLEM);
  }
  const facts = [
    findings.map((finding) => renderFindingFact(finding, problem)),
    renderWarningFacts(problem),
    otherErrors.map(renderOtherErrorFact),
  ];

  const omittedFindingCount = problem.findings.length - findings.length;
  const omittedErrorCount = problem.other_error_count - otherErrors.length;
  const omittedCount = omittedFindingCount + omittedErrorCount;
  if (omittedCount <= 0) {
    return facts;
  }
  const pointer = isInFull
    ? `${formatCount(omittedCount, "more error")}, in the failures below`
    : renderLink(buildProblemAddress(problem), `See ${formatCount(omittedCount, "more note")}`);
  return [facts, renderFact("", pointer)];
}

/**
 * Render a finding, with its line of code and the experiments behind it.
 * @param {Finding} finding
 * @param {Problem} problem
 */
function renderFindingFact(finding, { place, earlier }) {
  const locationPrefix = finding.location && [renderCode(renderWrappable(finding.location)), ": "];
  const message = renderMatches(finding.message, CODE_IN_BACKTICKS, renderCode);
  const isLineInSnippet = finding.location === place && findSnippet(place, earlier);
  return renderFact(LABELS_BY_FINDING_KIND[finding.kind] ?? "Why", [
    createElement("p", { class: "lines" }, locationPrefix, message, finding.scope),
    !isLineInSnippet && renderOutput(finding.source),
    renderExperiments(finding.evidence),
  ]);
}

/**
 * Render a folded list of experiments, or nothing if there are none.
 * @param {string[]} experiments
 */
function renderExperiments(experiments) {
  if (experiments.length === 0) {
    return null;
  }
  const items = experiments.map((experiment) => createElement("li", {}, experiment));
  const summary = formatCount(experiments.length, "experiment");
  return renderFoldable(summary, createElement("ul", {}, items));
}

/**
 * Render the compiler warnings that may have to do with a problem.
 * @param {Problem} problem
 */
function renderWarningFacts(problem) {
  const facts = problem.warnings.map((line) => renderFact("Warning", renderWarningMessages(line)));
  const omittedCount = problem.warning_count - problem.warnings.length;
  if (omittedCount > 0) {
    const link = renderLink("#warnings", `See ${formatCount(omittedCount, "more warning")}`);
    facts.push(renderFact("", link));
  }
  return facts;
}

/**
 * Render an error that reads differently from the problem's own, and where it occurred.
 * @param {OtherError} otherError
 */
function renderOtherErrorFact([cellId, testIndex, message, earlier]) {
  const testLink = testIndex !== null && [renderTestLink(testIndex, cellId), " "];
  const whereabouts = renderNote(testLink, "in ", renderFailedCellLink(cellId, earlier));
  return renderFact("Also", [renderWrappable(message), whereabouts]);
}

/**
 * Render a failure's message, details and output, as far as the page had room for them.
 * @param {Failure} failure
 */
export function renderFailureOutput(failure) {
  const blocks = failure.texts.map((textIndex) => renderOutput(data.texts[textIndex]));
  const hasOnlyMessage = failure.texts.length === 1;
  if (hasOnlyMessage) {
    return [blocks, renderNote("The page is full. results.json has the whole output.")];
  }
  return blocks;
}

/**
 * Render the list of a problem's failures, or nothing if it has only one.
 * @param {number} problemIndex
 */
function renderFailureList(problemIndex) {
  const totalCount = data.problems[problemIndex].failure_count;
  if (totalCount <= 1) {
    return null;
  }
  const failures = data.failures.filter((failure) => failure.problem === problemIndex);
  const list = renderPagedList(failures, renderFailureLinks, { name: "failures" });
  const truncationNote =
    totalCount > failures.length &&
    renderNote(`The page holds ${formatNumber(failures.length)} of them, and results.json all.`);
  return renderSection(formatCount(totalCount, "failure"), [list, truncationNote]);
}

/**
 * Render links to a failure's cell, its test and its log.
 * @param {Failure} failure
 */
function renderFailureLinks(failure) {
  const { cell, test, earlier } = failure;
  const parts = [
    renderFailedCellLink(cell, earlier),
    test !== null && renderTestLink(test, cell),
    renderFailureLogLink(failure),
    earlier !== null && createElement("span", { class: "dim" }, renderEarlierRun(earlier)),
  ];
  return joinChildren(parts, " · ");
}
