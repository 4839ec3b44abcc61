// What became of a test in a cell, also where the cell has no record of it.
import { data } from "./data.js";
import { h } from "./dom.js";
import { grouped } from "./lists.js";
import { mark } from "./parts.js";
import { firstLine, spoken } from "./words.js";

/** @import { Cell } from "./data.js" */

const WORST_FIRST = "ctfeksxn p";

/** @param {string} letter */
export const outcomeOf = (letter) => data.letters[letter] ?? "not_run";

/** @param {Cell} cell */
export const ranNothing = (cell) => cell.outcomes.trim() === "";

/** @param {Cell} cell @param {number} test */
function reason(cell, test) {
  if (cell.outcomes[test] !== " ") return firstLine(data.texts[cell.notes[test] ?? 0]);
  const [suite] = data.tests[test];
  const stage = cell.stages.find((each) => each.name === `test:${suite}`);
  const isLeftOut = data.selection && (stage ? !stage.message : !cell.suites?.includes(suite));
  if (isLeftOut) return `the run took only ${data.selection}`;
  if (cell.suites && !cell.suites.includes(suite)) return `the cell has no suite ${suite}`;
  if (stage) return stage.message || `its suite ${suite} did not report this test`;
  return cell.reason ?? `the suite ${suite} did not run`;
}

/**
 * The cells with the same outcome for the same reason, worst first.
 * @param {Cell[]} cells
 * @param {number} test
 */
export function verdicts(cells, test) {
  /** @param {Cell} cell */
  const rank = (cell) => WORST_FIRST.indexOf(cell.outcomes[test]);
  const sorted = [...cells].sort((one, other) => rank(one) - rank(other));
  const groups = grouped(sorted, (cell) => cell.outcomes[test] + reason(cell, test));
  return [...groups.values()].map((own) => ({
    outcome: outcomeOf(own[0].outcomes[test]),
    reason: reason(own[0], test),
    cells: own,
  }));
}

/** @param {string} letter @param {string} where @param {string} href Used if it failed. */
export function outcomeSquare(letter, where, href = "") {
  const { sign, look } = mark(outcomeOf(letter));
  const words = `${spoken(outcomeOf(letter))} in ${where}`;
  const link = href && look === "bad" && h("a", { href, "aria-label": words }, sign);
  return h("td", { class: `outcome ${look}`, title: words }, link || sign);
}
