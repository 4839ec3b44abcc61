// A square for each cell: compilers across, the other axes down, and failures first in both.
import { address } from "./address.js";
import { data } from "./data.js";
import { h, joined } from "./dom.js";
import { distinct, grouped, leading } from "./lists.js";
import { column, legend, mark, rowHead, table } from "./parts.js";

/** @import { Cell } from "./data.js" */

/** @param {Cell} cell */
export const isBroken = (cell) => mark(cell.status).look === "bad";

/** @param {Cell} cell */
function square(cell) {
  const { sign, look } = mark(cell.status);
  const name = `${cell.id}: ${cell.label}`;
  const about = { href: address("cell", { id: cell.id }), title: name, "aria-label": name };
  return h("a", { class: `square ${look}`, ...about }, sign);
}

/** @param {string} axis @param {string | undefined} value */
function axisValue(axis, value) {
  if (value === undefined || (axis === "cuda" && value === "none")) return "";
  if (axis === "os" || axis === "arch") return value;
  return axis === "bits" ? `${value}-bit` : `${axis} ${value}`;
}

export function grid() {
  const cells = leading(data.cells, isBroken);
  const names = distinct(["os", "arch", ...cells.flatMap((cell) => Object.keys(cell.axes))]);
  /** @param {string} axis */
  const varies = (axis) => cells.some((cell) => cell.axes[axis] !== cells[0].axes[axis]);
  const down = names.filter((axis) => axis === "os" || (axis !== "compiler" && varies(axis)));
  /** @param {Cell} cell */
  const values = (cell) => down.map((axis) => axisValue(axis, cell.axes[axis])).filter(Boolean);
  /** @param {string[]} words */
  const phrases = (words) =>
    joined(
      words.map((word) => h("span", { class: "id" }, word)),
      " · ",
    );
  const across = distinct(cells.map((cell) => cell.axes.compiler));
  const rows = [...grouped(cells, (cell) => JSON.stringify(values(cell))).values()];
  /** @param {Cell[]} own */
  const row = (own) => [
    rowHead(phrases(values(own[0]))),
    across.map((name) => h("td", {}, own.filter((c) => c.axes.compiler === name).map(square))),
  ];
  const head = [column([phrases(down), " / compiler"], "dim"), across.map((name) => column(name))];
  return [table("rows", head, rows, row, 16), legend(cells.map((cell) => cell.status))];
}
