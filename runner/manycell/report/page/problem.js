// One problem: its error, its cells, its cause, its line and its command.
import { address, setting } from "./address.js";
import { command, listed } from "./controls.js";
import { data, snippets } from "./data.js";
import { h, joined, wrappable } from "./dom.js";
import { grouped } from "./lists.js";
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
import { runName } from "./runs.js";
import { warningWords } from "./warnings.js";
import { clipped, digits, plural } from "./words.js";

/** @import { Failure, Finding, Problem } from "./data.js" */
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
  h("a", { href: address("problem", { id: data.problems[number].id }) }, errorLine(number)),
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

/** @param {Problem["other_errors"][0]} error */
const otherError = ([cell, test, words]) =>
  fact("Also", [
    wrappable(words),
    aside(test !== null && [testLink(test, cell), " "], "in ", cellLink(cell)),
  ]);

/** @param {number} number @param {boolean} isAlone Then nothing is folded. */
export function problemBody(number, isAlone) {
  const problem = data.problems[number];
  const first = data.failures[number];
  const { tests, last_pass } = problem;
  const most = isAlone ? Number.POSITIVE_INFINITY : 4;
  const others = problem.other_errors.slice(0, most / 2);
  const left = problem.findings.slice(most).length + problem.other_error_count - others.length;
  const unlisted = problem.warning_count - problem.warnings.length;
  const whole = h(
    "a",
    { href: address("problem", { id: data.problems[number].id }) },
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
    last_pass !== null && fact("Last pass", runName(last_pass)),
    first.test !== null && data.flaky[first.test] && fact("Flaky", data.flaky[first.test]),
    problem.findings.slice(0, most).map((finding) => findingFact(finding, problem.place)),
    problem.warnings.map((line) => fact("Warning", warningWords(line))),
    unlisted > 0 &&
      fact("", h("a", { href: "#warnings" }, `See ${plural(unlisted, "more warning")}`)),
    others.map(otherError),
    left > 0 && fact("", isAlone ? `${plural(left, "more error")}, in the failures below` : whole),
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
  const number = data.problems.findIndex((problem) => problem.id === setting("id"));
  const failures = failuresByProblem.get(number);
  if (!failures) return notFound("problem");
  const count = data.problems[number].failure_count;
  /** @param {Failure} failure */
  const line = ({ cell, stage, test }) =>
    joined([cellLink(cell), test === null ? logLink(cell, stage) : testLink(test, cell)], " · ");
  return [
    title(badge(data.problems[number].kind), " ", errorLine(number)),
    problemBody(number, true),
    count > 1 && [h("h3", {}, plural(count, "failure")), listed(failures, line, "failures")],
    count > failures.length &&
      aside(`The page holds ${digits(failures.length)} of them, and results.json all.`),
  ];
}
