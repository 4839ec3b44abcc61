// The frame around the views.
import { currentView, followAddress } from "./address.js";
import { benchmarksView, families } from "./benchmarks.js";
import { cellsView, cellView } from "./cells.js";
import { changesView } from "./changes.js";
import { data } from "./data.js";
import { h, joined, refill } from "./dom.js";
import { logView } from "./log.js";
import { overview } from "./overview.js";
import { aside, badge, notFound } from "./parts.js";
import { problemView } from "./problem.js";
import { testView } from "./test.js";
import { testsView } from "./tests.js";
import { themeButton } from "./theme.js";
import { warningsView } from "./warnings.js";
import { digits, duration, moment } from "./words.js";

/** @import { Child } from "./dom.js" */

/** @type {{name: string, count: number, views: Record<string, () => Child>}[]} */
const TABS = [
  {
    name: "Problems",
    count: data.problem_count,
    views: { problems: overview, problem: problemView },
  },
  { name: "Tests", count: data.tests.length, views: { tests: testsView, test: testView } },
  {
    name: "Cells",
    count: data.cells.length,
    views: { cells: cellsView, cell: cellView, log: logView },
  },
  { name: "Warnings", count: data.warning_count, views: { warnings: warningsView } },
  { name: "Changes", count: data.changes.length, views: { changes: changesView } },
  { name: "Benchmarks", count: families.size, views: { benchmarks: benchmarksView } },
];

function verdict() {
  if (data.exit === 130) return badge("interrupted", "Interrupted");
  if (data.exit === 3) return badge("partial", "Incomplete");
  if (data.exit) return badge("failed", "Failed");
  return data.problems.length
    ? badge("partial", "Allowed failures")
    : badge("passed", "No failure");
}

function aboutTheRun() {
  const { commit, dirty, title: subject, started } = data.runs[data.runs.length - 1];
  const parts = [
    data.run.project && h("b", {}, data.run.project),
    commit && [`commit ${commit.slice(0, 7)} `, subject && h("q", {}, subject)],
    data.caution && h("b", {}, data.caution),
    dirty && "with uncommitted changes",
    started && h("span", { class: "id" }, moment(started)),
    duration(data.run.seconds),
    `seed ${data.run.seed}`,
  ];
  return aside(joined(parts, " · "));
}

const content = h("main");
const tabLinks = TABS.map(({ name, count }) =>
  h(
    "a",
    { href: `#${name.toLowerCase()}` },
    `${name} `,
    h("span", { class: "dim" }, digits(count)),
  ),
);
document.body.append(
  h(
    "header",
    {},
    h("h1", {}, verdict(), " ", data.headline),
    aboutTheRun(),
    h("nav", {}, tabLinks, themeButton()),
  ),
  content,
);
let isOpening = true;
followAddress(() => {
  // Reports of manycell 0.1.0 had these sections.
  const view = currentView().replace(/^(overview|failures)$/, "problems");
  const tab = TABS.findIndex(({ views }) => Object.keys(views).includes(view));
  refill(content, tab < 0 ? notFound("view") : TABS[tab].views[view]());
  for (const [n, link] of tabLinks.entries()) link.setAttribute("aria-current", String(n === tab));
  const heading = content.querySelector("h2");
  document.title = [heading?.textContent, data.run.project, "manycell"].filter(Boolean).join(" · ");
  if (!isOpening) heading?.focus({ preventScroll: true });
  isOpening = false;
});
