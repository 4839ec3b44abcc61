// One problem: its error, its cells, its cause, its line and its command.
import { address, setting } from "./address.js";
import { command, listed } from "./controls.js";
import { data, snippets } from "./data.js";
import { h, joined, wrappable } from "./dom.js";
import { distinct, grouped } from "./lists.js";
import {
  aside,
  badge,
  cellLink,
  cellLinks,
  few,
  logLink,
  notFound,
  output,
  source,
  testLink,
  title,
} from "./parts.js";
import { warningWords } from "./warnings.js";
import { clipped, plural } from "./words.js";

/** @import { Failure, Finding } from "./data.js" */
/** @import { Child } from "./dom.js" */

const failuresByProblem = grouped(data.failures, (failure) => failure.problem);
/** @type {Record<string, string>} */
const FINDING_LABELS = { remedy: "Fix", flaky: "Flaky", unexplained: "Tried" };

/** @param {number} number */
const errorLine = (number) => wrappable(clipped(data.problems[number].error || "no message", 300));

/** @param {number} number */
export const problemLink = (number) => [
  badge(data.problems[number].kind),
  " ",
  h("a", { href: address("problem", { n: number + 1 }) }, errorLine(number)),
];

/** @param {Failure} failure */
export function failureTexts(failure) {
  const [message, ...others] = failure.texts.map((text) => data.texts[text]);
  const cut = others.length === 0 && aside("The page is full. results.json has the whole output.");
  return [output(message), others.map(output), cut];
}

/** @param {string} label @param {Child} body */
const fact = (label, body) => h("div", { class: "fact" }, h("b", {}, label), h("div", {}, body));

/** @param {Finding} finding @param {string} place The one whose lines the entry shows. */
function findingFact({ kind, message, location, scope, evidence, source: line }, place) {
  const steps = evidence.map((step) => h("li", {}, step));
  return fact(FINDING_LABELS[kind] ?? "Why", [
    h(
      "p",
      { class: "lines" },
      location && [h("code", {}, wrappable(location)), ": "],
      message.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", {}, part) : part)),
      scope,
    ),
    !(location === place && snippets.has(place)) && output(line),
    steps.length > 0 &&
      h("details", {}, h("summary", {}, plural(steps.length, "experiment")), h("ul", {}, steps)),
  ]);
}

/** @param {Failure} failure */
function novelty({ cell, stage, test }) {
  const [suite, name] = test === null ? ["", stage] : data.tests[test];
  const since = data.changes.find(
    (change) => change.suite === suite && change.name === name && change.cells.includes(cell),
  )?.since;
  return typeof since === "number" && fact("New", `since ${data.runs[since].name}`);
}

/** @param {number} number @param {boolean} isAlone Then nothing is folded or left out. */
export function problemBody(number, isAlone) {
  const problem = data.problems[number];
  const first = data.failures[number];
  const tests = distinct(failuresByProblem.get(number)?.flatMap((each) => each.test ?? []) ?? []);
  const most = isAlone ? Number.POSITIVE_INFINITY : 4;
  const left = [...problem.findings.slice(most), ...problem.wordings.slice(most)].length;
  const unlisted = problem.warning_count - problem.warnings.length;
  const whole = h(
    "a",
    { href: address("problem", { n: number + 1 }) },
    `See ${plural(left, "more note")}`,
  );
  const summary = h("summary", {}, "The whole error");
  return [
    fact(problem.cells.length > 1 ? "Cells" : "Cell", cellLinks(problem.cells)),
    tests.length > 0 &&
      fact(
        tests.length > 1 ? "Tests" : "Test",
        few(tests, (test) => testLink(test), 2),
      ),
    novelty(first),
    first.test !== null && data.flaky[first.test] && fact("Flaky", data.flaky[first.test]),
    problem.findings.slice(0, most).map((finding) => findingFact(finding, problem.place)),
    problem.warnings.map((line) => fact("Warning", warningWords(line))),
    unlisted > 0 &&
      fact("", h("a", { href: "#warnings" }, `See ${plural(unlisted, "more warning")}`)),
    problem.wordings
      .slice(0, most)
      .map(([cell, words]) => fact("Also", [cellLink(cell), `: ${words}`])),
    left > 0 && fact("", whole),
    source(problem.place),
    isAlone && first.location !== problem.place && source(first.location),
    h(
      "details",
      { open: (isAlone || !snippets.has(problem.place)) && "" },
      summary,
      failureTexts(first),
    ),
    command("Rerun", first.rerun),
    command("Next", problem.explain),
    h("p", {}, logLink(first.cell, first.stage, `Log of ${first.stage} in ${first.cell}`)),
  ];
}

export function problemView() {
  const number = Number(setting("n")) - 1;
  const failures = failuresByProblem.get(number);
  if (!failures) return notFound("problem");
  /** @param {Failure} failure */
  const line = ({ cell, stage, test }) =>
    joined([cellLink(cell), test === null ? logLink(cell, stage) : testLink(test, cell)], " · ");
  return [
    title(badge(data.problems[number].kind), " ", errorLine(number)),
    problemBody(number, true),
    failures.length > 1 && [
      h("h3", {}, plural(failures.length, "failure")),
      listed(failures, line, "failures"),
    ],
  ];
}
