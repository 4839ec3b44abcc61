// All the cells, and one cell.
import { address, setting } from "./address.js";
import { command, listed } from "./controls.js";
import { cellsById, data } from "./data.js";
import { h, joined, wrappable } from "./dom.js";
import { grid, isBroken } from "./grid.js";
import { leading } from "./lists.js";
import { problemLine } from "./overview.js";
import {
  aside,
  badge,
  cellLink,
  column,
  logLink,
  notFound,
  pairs,
  rowHead,
  table,
  title,
} from "./parts.js";
import { digits, plural } from "./words.js";

/** @import { Binary, Cell, Stage } from "./data.js" */

const TIME_COLUMNS = ["Work", "Waiting"];
const ON_WAITING = "Waiting is for a core, a quiet machine, or a download that cells share.";
const ON_LEFT_OUT = "If a test needs one of these, name it in the setting build: include.";

/** @param {Stage[]} stages */
const times = (stages) =>
  [
    stages.reduce((sum, stage) => sum + stage.seconds, 0),
    stages.reduce((sum, stage) => sum + stage.waiting_seconds, 0),
  ].map((seconds, n) =>
    h("td", { class: "number", "data-label": TIME_COLUMNS[n] }, `${seconds.toFixed(1)} s`),
  );

/** @param {string} first @param {string} last */
const timedHead = (first, last) => [
  column(first),
  column("Status"),
  TIME_COLUMNS.map((name) => column(name, "number")),
  column(last),
];

export function cellsView() {
  /** @param {Cell} cell */
  const row = (cell) => [
    rowHead(cellLink(cell.id)),
    h("td", {}, badge(cell.status, cell.label)),
    times(cell.stages),
    h("td", { class: "words" }, cell.counts, cell.reason && aside(wrappable(cell.reason))),
  ];
  const all = table(
    "results",
    timedHead("Cell", "Results"),
    leading(data.cells, isBroken),
    row,
    100,
  );
  return [title("Cells"), grid(), all, aside(ON_WAITING)];
}

/** @param {Binary} binary */
function binaryEntry(binary) {
  const left = binary.export_count - binary.exports.length;
  const about = pairs([
    ["soname", binary.soname],
    ["version", binary.version],
    ["needs at least", binary.minimum_os],
    ["dependencies", binary.dependencies],
    ["sm targets", binary.sm_targets],
    ["exports", left ? [...binary.exports, `and ${digits(left)} more`] : binary.exports],
  ]);
  const name = `${binary.name}: ${binary.bits}-bit ${binary.arch} ${binary.format} ${binary.kind}`;
  return h("details", {}, h("summary", {}, name), about);
}

/** @param {string} id @param {string} name */
function keptFile(id, name) {
  const href = ["cells", id, "files", ...name.split("/")].map(encodeURIComponent).join("/");
  return h("p", {}, h("a", { href }, name));
}

export function cellView() {
  const cell = cellsById.get(setting("id"));
  if (!cell) return notFound("cell");
  const { id, flags, runtime, machine, worker } = cell;
  const problems = [...data.problems.keys()].filter((n) => data.problems[n].cells.includes(id));
  const warned = data.warnings.filter((line) => line.cells.includes(id)).length;
  const links = [
    cell.counts && h("a", { href: address("tests", { cells: id }) }, `Tests: ${cell.counts}`),
    warned &&
      h("a", { href: address("warnings", { cell: id }) }, `Warnings on ${plural(warned, "line")}`),
  ];
  /** @param {Stage} stage */
  const row = (stage) => [
    rowHead(logLink(id, stage.name, stage.name) || stage.name),
    h("td", {}, badge(stage.status)),
    times([stage]),
    h("td", { class: stage.message && "words" }, wrappable(stage.message)),
  ];
  const sections = {
    Problems: listed(problems, problemLine, "problems", 20),
    "Stages and their logs": cell.stages.length > 0 && [
      table("stages", timedHead("Stage", "Note"), cell.stages, row),
      aside(ON_WAITING),
    ],
    "Kept files": listed(cell.files, (name) => keptFile(id, name), "files", 50),
    "Left out of its copy": cell.left_out.length > 0 && [
      h("p", {}, cell.left_out.join(", ")),
      aside(ON_LEFT_OUT),
    ],
    Axes: pairs(Object.entries(cell.axes)),
    Toolchain: pairs(Object.entries({ ...cell.tools, flags, runtime, machine, worker })),
    Facts: pairs(Object.entries(cell.facts)),
    Binaries: listed(cell.binaries, binaryEntry, "binaries", 20),
  };
  return [
    title(badge(cell.status, cell.label), ` ${id}`),
    h("p", {}, wrappable(cell.reason ?? "")),
    h("p", {}, joined(links, " · ")),
    command("Rerun", cell.rerun),
    Object.entries(sections).map(([name, body]) => body && [h("h3", {}, name), body]),
  ];
}
