// The first screen: the problems, and beside them the cells.
import { changeLine } from "./changes.js";
import { inParts, listed } from "./controls.js";
import { data } from "./data.js";
import { h, wrappable } from "./dom.js";
import { grid } from "./grid.js";
import { aside, badge, cellLinks, title } from "./parts.js";
import { problemBody, problemLink } from "./problem.js";
import { digits, plural } from "./words.js";

/** @param {number} number */
export function problemLine(number) {
  const { cells, place, error, tests } = data.problems[number];
  const at = place && !error.includes(place);
  const where = [
    at && [" at ", wrappable(place)],
    !place &&
      tests.length > 0 && [
        " in ",
        tests.length > 1 ? plural(tests.length, "test") : wrappable(data.tests[tests[0]][1]),
        ",",
      ],
    " in ",
    h("span", { class: "id" }, cells.length > 1 ? plural(cells.length, "cell") : cells[0]),
  ];
  return [problemLink(number), h("span", { class: "dim" }, where)];
}

function problems() {
  const numbers = [...data.problems.keys()];
  const entries = h("div");
  /** @param {number} number */
  const entry = (number) =>
    h("article", {}, h("h3", {}, problemLink(number)), problemBody(number, false));
  return [
    numbers.length > 1 && h("div", { class: "index" }, listed(numbers, problemLine, "titles", 8)),
    entries,
    inParts(entries, numbers, entry, "problems", 20),
    data.problem_count > numbers.length &&
      aside(`The page holds the worst ${digits(numbers.length)}, and results.json all.`),
  ];
}

export function shortfalls() {
  /** @param {[string, string, string[]]} shortfall */
  const line = ([status, reason, cells]) => [
    badge(status),
    " ",
    cellLinks(cells, 2),
    aside(wrappable(reason)),
  ];
  return (
    data.shortfalls.length > 0 && [
      h("h3", {}, "Not run"),
      listed(data.shortfalls, line, "reasons", 6),
    ]
  );
}

function hints() {
  const telling = data.warnings.filter((line) => !line.everywhere).length;
  const words = `${plural(telling, "line")} with a warning that only some cells give`;
  return [
    data.changes.length > 0 && [
      h("h3", {}, "Changes"),
      listed(data.changes, changeLine, "changes", 4),
    ],
    telling > 0 && [h("h3", {}, "Warnings"), h("a", { href: "#warnings" }, words)],
  ];
}

export function overview() {
  const count = data.problem_count;
  const cells = [h("h3", {}, "Cells"), grid()];
  const notes = [shortfalls(), hints()];
  const [main, side] = count ? [problems(), [cells, notes]] : [notes, cells];
  return h(
    "div",
    { class: "overview" },
    h("div", {}, title(count ? plural(count, "problem") : "No test or stage failed"), main),
    h("div", {}, side),
  );
}
