// One test: in each cell, and in the recent runs.
import { setting } from "./address.js";
import { testNumber } from "./changes.js";
import { command, listed } from "./controls.js";
import { data } from "./data.js";
import { h, wrappable } from "./dom.js";
import { distinct, leading } from "./lists.js";
import { outcomeOf, outcomeSquare, verdicts } from "./outcomes.js";
import {
  aside,
  badge,
  cellLink,
  column,
  few,
  legend,
  logLink,
  notFound,
  rowHead,
  source,
  table,
  testAddress,
  title,
} from "./parts.js";
import { failureTexts, problemLink } from "./problem.js";
import { runLabel } from "./runs.js";
import { duration } from "./words.js";

/** @import { Cell, Failure } from "./data.js" */

/** @param {Failure} failure */
const failureInFull = (failure) => [
  h("h3", {}, "In ", cellLink(failure.cell)),
  h("p", {}, "Its problem, with what is known of the cause: ", problemLink(failure.problem)),
  distinct([failure.place, failure.location]).map(source),
  failureTexts(failure),
  command("Rerun", failure.rerun),
  h("p", {}, logLink(failure.cell, failure.stage)),
];

/** @param {number} test */
function pastOutcomes(test) {
  const now = data.runs.length - 1;
  const rows = data.cells.map((cell) => {
    const letters = new Map(cell.past.map(([run, text]) => [run, data.texts[text][test]]));
    return { cell, letters: letters.set(now, cell.outcomes[test]) };
  });
  const runs = distinct(rows.flatMap(({ letters }) => [...letters.keys()]));
  const recent = runs.sort((one, other) => other - one).slice(0, 20);
  if (recent.length < 2) return aside("The reports folder has no earlier run of these cells.");
  const head = recent.map((run) => column(run === now ? "this run" : runLabel(run), "upright"));
  const telling = leading(rows, ({ letters }) => /[fectk]/.test([...letters.values()].join("")));
  /** @param {(typeof rows)[0]} row */
  const row = ({ cell, letters }) => [
    rowHead(cellLink(cell.id)),
    recent.map((run) => outcomeSquare(letters.get(run) ?? " ", data.runs[run].name)),
  ];
  return [
    aside(`The last ${recent.length} runs, newest first. A + marks uncommitted changes.`),
    table("cells", [column("Cell"), head], telling, row, 20),
    legend(rows.flatMap(({ letters }) => recent.map((run) => outcomeOf(letters.get(run) ?? " ")))),
  ];
}

export function testView() {
  const test = testNumber(setting("suite"), setting("id"));
  if (test < 0) return notFound("test");
  const failures = data.failures.filter((failure) => failure.test === test);
  const failing = data.cells.filter((cell) => /[fect]/.test(cell.outcomes[test]));
  const shown = failures.find((failure) => failure.cell === setting("cell")) ?? failures[0];
  /** @param {Cell} cell */
  function place({ id, milliseconds }) {
    const has = failures.some((failure) => failure.cell === id);
    const link = has ? h("a", { class: "id", href: testAddress(test, id) }, id) : cellLink(id);
    return [
      link,
      milliseconds[test] > 0 &&
        h("span", { class: "dim id" }, `\u00a0(${duration(milliseconds[test] / 1000)})`),
    ];
  }
  /** @param {ReturnType<typeof verdicts>[0]} verdict */
  const line = ({ outcome, reason, cells }) => [
    badge(outcome),
    " in ",
    few(cells, place),
    reason && aside(reason),
  ];
  return [
    title(wrappable(setting("id"))),
    aside(`In the suite ${setting("suite")}`),
    data.flaky[test] && h("p", {}, badge("flaky"), ` ${data.flaky[test]}`),
    listed(verdicts(data.cells, test), line, "results", 10),
    shown && failureInFull(shown),
    failures.length < failing.length &&
      aside("The page is full. results.json has the output of every failure."),
    h("h3", {}, "History"),
    pastOutcomes(test),
  ];
}
