// This is the page's entry point. It draws the header, and the view that the address selects.
import { followAddress, getCurrentView } from "./address.js";
import { renderBadge } from "./badges.js";
import { renderBenchmarksView } from "./benchmarks.js";
import { renderCellView } from "./cell.js";
import { renderCellsView } from "./cells.js";
import { renderChangesView } from "./changes.js";
import { currentRunIndex, data } from "./data.js";
import { createElement, joinChildren, replaceContent } from "./dom.js";
import { formatCommit, formatDuration, formatNumber, formatTime } from "./format.js";
import { renderKernelsView } from "./kernels.js";
import { renderLink, renderNotFound } from "./links.js";
import { renderLogView } from "./log.js";
import { renderOverview } from "./overview.js";
import { renderBold, renderNote, renderUnbroken } from "./parts.js";
import { renderProblemView } from "./problem.js";
import { renderTestView } from "./test.js";
import { renderTestsView } from "./tests.js";
import { setUpThemeButton } from "./theme.js";
import { timingsByFamily } from "./timings.js";
import { renderVerdictsView } from "./verdicts.js";
import { renderWarningsView } from "./warnings.js";

/** @import { Child } from "./dom.js" */

/**
 * One entry of the navigation bar.
 * @typedef {object} Tab
 * @property {string} name In lower case, this is also the view that a click on the tab opens.
 * @property {number} count
 * @property {Record<string, () => Child>} views The function that renders each view of the tab.
 */

/** @type {Tab} */
const KERNELS_TAB = {
  name: "Kernels",
  count: data.kernel_note_count,
  views: { kernels: renderKernelsView },
};
const hasKernels = data.cells.some((cell) => cell.binaries.some((each) => each.kernel_count > 0));

/** @type {Tab} */
const COMPARISON_TAB = {
  name: "Comparison",
  count: data.comparison?.rows.length ?? 0,
  views: { comparison: renderVerdictsView },
};
// `manycell compare` writes a page without cells if the reports folder has no run.
const isOnlyComparison = data.comparison !== null && data.cells.length === 0;

/** @type {Tab[]} */
const TABS_OF_RUN = [
  {
    name: "Problems",
    count: data.problem_count + data.earlier_problem_count,
    views: { problems: renderOverview, problem: renderProblemView },
  },
  {
    name: "Tests",
    count: data.tests.length,
    views: { tests: renderTestsView, test: renderTestView },
  },
  {
    name: "Cells",
    count: data.cells.length,
    views: { cells: renderCellsView, cell: renderCellView, log: renderLogView },
  },
  { name: "Warnings", count: data.warning_count, views: { warnings: renderWarningsView } },
  ...(hasKernels ? [KERNELS_TAB] : []),
  { name: "Changes", count: data.changes.length, views: { changes: renderChangesView } },
  { name: "Benchmarks", count: timingsByFamily.size, views: { benchmarks: renderBenchmarksView } },
  ...(data.comparison ? [COMPARISON_TAB] : []),
];
const TABS = isOnlyComparison ? [COMPARISON_TAB] : TABS_OF_RUN;

// Reports of manycell 0.1.0 had these sections, and links to them now lead to the problems.
const FORMER_VIEWS = ["overview", "failures"];

const EXIT_OK = 0;
const EXIT_FAILED = 1;
const EXIT_INCOMPLETE = 3;
const EXIT_INTERRUPTED = 130;

/** Render the badge that sums up the whole run. */
function renderRunStatus() {
  if (data.comparison?.exit === EXIT_FAILED && data.exit !== EXIT_INTERRUPTED) {
    return renderBadge("failed", data.exit === EXIT_FAILED ? "Failed" : "Comparison failed");
  }
  if (data.exit === EXIT_INTERRUPTED) {
    return renderBadge("interrupted", "Interrupted");
  }
  if (data.exit === EXIT_INCOMPLETE) {
    return renderBadge("partial", "Incomplete");
  }
  if (data.exit !== EXIT_OK) {
    return renderBadge("failed", "Failed");
  }
  if (data.problem_count > 0) {
    return renderBadge("partial", "Allowed failures");
  }
  if (data.earlier_problem_count > 0) {
    return renderBadge("partial", "Earlier failures");
  }
  return renderBadge("passed", "No failure");
}

/** Render the line with the run's project, commit, time and seed. */
function renderRunDetails() {
  const { commit, dirty, title, started } = data.runs[currentRunIndex];
  const commitSubject = title && createElement("q", {}, title);
  const details = [
    data.run.project && renderBold(data.run.project),
    commit && [`commit ${formatCommit(commit)} `, commitSubject],
    data.caution && renderBold(data.caution),
    dirty && "with uncommitted changes",
    started && renderUnbroken(formatTime(started)),
    formatDuration(data.run.seconds),
    `seed ${data.run.seed}`,
  ];
  return renderNote(joinChildren(details, " · "));
}

/**
 * Render the link of a tab, with the number of things that it holds.
 * @param {Tab} tab
 */
function renderTabLink(tab) {
  const count = createElement("span", { class: "dim" }, formatNumber(tab.count));
  return renderLink(`#${tab.name.toLowerCase()}`, `${tab.name} `, count);
}

/**
 * Render the header that stays above every view.
 * @param {HTMLElement[]} tabLinks
 */
function renderHeader(tabLinks) {
  const navigation = createElement("nav", {}, tabLinks, setUpThemeButton());
  if (isOnlyComparison) {
    return createElement("header", {}, createElement("h1", {}, "manycell compare"), navigation);
  }
  const headline = createElement("h1", {}, renderRunStatus(), " ", data.headline);
  return createElement("header", {}, headline, renderRunDetails(), navigation);
}

/**
 * Draw the view that the address selects, and mark its tab as the current one.
 * @param {HTMLElement} container
 * @param {HTMLElement[]} tabLinks The links in the order of `TABS`.
 */
function drawCurrentView(container, tabLinks) {
  const requestedView = isOnlyComparison ? "comparison" : getCurrentView();
  const view = FORMER_VIEWS.includes(requestedView) ? "problems" : requestedView;
  const currentTab = TABS.find((tab) => Object.keys(tab.views).includes(view));
  if (currentTab) {
    const renderView = currentTab.views[view];
    replaceContent(container, renderView());
  } else {
    replaceContent(container, renderNotFound("view"));
  }
  for (const [index, link] of tabLinks.entries()) {
    const isCurrent = TABS[index] === currentTab;
    link.setAttribute("aria-current", String(isCurrent));
  }
}

/** Build the page, and keep it in step with its address. */
function startPage() {
  const tabLinks = TABS.map(renderTabLink);
  const container = createElement("main");
  document.body.append(renderHeader(tabLinks), container);

  let isFirstView = true;
  followAddress(() => {
    drawCurrentView(container, tabLinks);
    const heading = container.querySelector("h2");
    const titleParts = [heading?.textContent, data.run.project, "manycell"];
    document.title = titleParts.filter(Boolean).join(" · ");
    // After a link has been followed, the keyboard and a screen reader go on in the new view.
    // After Back, `followAddress` then moves the focus to where it was.
    if (!isFirstView) {
      heading?.focus({ preventScroll: true });
    }
    isFirstView = false;
  });
}

startPage();
