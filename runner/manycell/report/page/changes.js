import { address } from "./address.js";
import { familyOf } from "./benchmarks.js";
import { listed } from "./controls.js";
import { data } from "./data.js";
import { h, wrappable } from "./dom.js";
import { aside, badge, cellLinks, logLink, testLink, title } from "./parts.js";
import { runName } from "./runs.js";

/** @import { Change } from "./data.js" */

/** @param {string} suite @param {string} id */
export const testNumber = (suite, id) =>
  data.tests.findIndex((test) => test[0] === suite && test[1] === id);

/** @param {Change} change */
export function changeLine({ kind, suite, name, cells, since, when }) {
  const isTiming = kind === "slower" || kind === "faster";
  const chart =
    isTiming && h("a", { href: address("benchmarks", { name: familyOf(name) }) }, wrappable(name));
  const what = suite ? testLink(testNumber(suite, name), cells[0]) : logLink(cells[0], name, name);
  const where = aside("in ", cellLinks(cells, 2), since !== null && [", ", runName(since, when)]);
  return [badge(kind), " ", chart || what || name, where];
}

export function changesView() {
  const isFirst = data.cells.every((cell) => cell.past.length === 0);
  /** @param {[string, string]} entry */
  const flakyLine = ([test, evidence]) => [testLink(Number(test)), aside(evidence)];
  const flaky = listed(Object.entries(data.flaky), flakyLine, "tests");
  const quiet = isFirst
    ? "The reports folder has no earlier run of these cells. In CI, keep its history folder."
    : "No test and no stage has another result than when it last ran.";
  return [
    title("Changes"),
    listed(data.changes, changeLine, "changes") || aside(quiet),
    flaky && [h("h3", {}, "Flaky tests"), flaky],
  ];
}
