// The pieces that several views show.
import { address } from "./address.js";
import { inParts } from "./controls.js";
import { cellsById, data, snippets } from "./data.js";
import { h, joined, wrappable } from "./dom.js";
import { digits, spoken } from "./words.js";

/** @import { Child, Children } from "./dom.js" */

/** @type {Record<string, [sign: string, look: string]>} */
const MARKS = {
  passed: ["✓", "good"],
  fixed: ["✓", "good"],
  faster: ["↓", "good"],
  slower: ["↑", "doubtful"],
  error: ["!", "bad"],
  crashed: ["↯", "bad"],
  timeout: ["T", "bad"],
  missing: ["?", "bad"],
  flaky: ["≈", "doubtful"],
  partial: ["◐", "doubtful"],
  interrupted: ["‖", "doubtful"],
  skipped: ["–", "absent"],
  xfailed: ["x", "absent"],
  not_run: ["·", "absent"],
  built: ["▢", "absent"],
};

/** @param {string} kind Any that is not listed is a failure. */
export function mark(kind) {
  const [sign, look] = MARKS[kind] ?? ["✗", "bad"];
  return { sign, look };
}

/** @param {string} kind */
export const badge = (kind, label = spoken(kind)) =>
  h("span", { class: `badge ${mark(kind).look}` }, `${mark(kind).sign} ${label}`);

/** @param {string[]} kinds */
export function legend(kinds) {
  const badges = [...new Set(kinds)].map((kind) => badge(kind));
  return h("p", { class: "legend" }, joined(badges, " "));
}

/** @param {Children} children */
export const title = (...children) => h("h2", { tabindex: -1 }, children);

/** @param {Children} children */
export const aside = (...children) => h("p", { class: "dim" }, children);

/** @param {string} what */
export const notFound = (what) => [
  title(`This report has no such ${what}`),
  aside("The link may be from another run. ", h("a", { href: "#problems" }, "See the problems.")),
];

/** @param {string} id */
export const cellLink = (id) => h("a", { class: "id", href: address("cell", { id }) }, id);

/** @param {number} test @param {string} [cell] */
export function testAddress(test, cell) {
  const [suite, id] = data.tests[test];
  return address("test", { suite, id, cell });
}

/** @param {number} test @param {string} [cell] */
export const testLink = (test, cell) =>
  h("a", { href: testAddress(test, cell) }, h("code", {}, wrappable(data.tests[test][1])));

/** @param {string} cell @param {string} stage */
export const logLink = (cell, stage, text = "Log") =>
  cellsById.get(cell)?.stages.some((each) => each.name === stage && each.log) &&
  h("a", { href: address("log", { cell, stage }) }, text);

/**
 * The first few items, and a button for the others.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 */
export function few(items, draw, most = 4) {
  /** @param {Item[]} part */
  const all = (part) => joined(part.map(draw), ", ");
  if (items.length <= most + 1) return all(items);
  const click = () => {
    const rest = h("span", { tabindex: -1 }, all(items.slice(most)));
    button.replaceWith(rest);
    rest.focus();
  };
  const button = h("button", { class: "link", click }, `${digits(items.length - most)} more`);
  return [all(items.slice(0, most)), " and ", button];
}

/** @param {string[]} ids */
export const cellLinks = (ids, most = 4) => few(ids, cellLink, most);

/** @param {string} text */
export const output = (text) => text && h("pre", { tabindex: 0 }, text);

/** @param {string[]} lines @param {number} first @param {number} marked */
export function numbered(lines, first, marked) {
  const rows = lines.map((line, n) =>
    h(first + n === marked ? "mark" : "span", { "data-line": first + n }, `${line}\n`),
  );
  return h("pre", { class: "numbered", tabindex: 0 }, h("code", {}, rows));
}

/** @param {string} place FILE:LINE */
export function source(place) {
  const found = snippets.get(place);
  const lines = found && numbered(found.lines, found.first, Number(place.split(":").pop()));
  return place && h("figure", {}, h("figcaption", {}, h("code", {}, wrappable(place))), lines);
}

/** @param {[string, unknown][]} entries Those that are empty are left out. */
export function pairs(entries) {
  const given = entries.filter(([, value]) => String(value ?? ""));
  const rows = given.map(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, wrappable(Array.isArray(value) ? value.join(" ") : String(value))),
  ]);
  return given.length > 0 && h("dl", {}, rows);
}

/** @param {Child} text */
export const column = (text, look = "") => h("th", { scope: "col", class: look }, text);

/** @param {Children} children */
export const rowHead = (...children) => h("th", { scope: "row" }, children);

/**
 * A table whose head stays in view.
 * @template Item
 * @param {string} name What its rows are.
 * @param {Child} head
 * @param {Item[]} items
 * @param {(item: Item) => Child} row
 */
export function table(name, head, items, row, step = 50) {
  const body = h("tbody");
  const rest = inParts(body, items, (item) => h("tr", {}, row(item)), name, step);
  const frame = {
    class: `frame ${name}`,
    tabindex: 0,
    role: "region",
    "aria-label": `The ${name}`,
  };
  return [h("div", frame, h("table", {}, h("thead", {}, h("tr", {}, head)), body)), rest];
}
