// Benchmarks from commit to commit, in one chart.
import { data } from "./data.js";
import { h, shape, wrappable } from "./dom.js";
import { distinct, leading } from "./lists.js";
import { aside } from "./parts.js";
import { firstOfCommit, runLabel } from "./runs.js";
import { scaleFor } from "./scale.js";
import { duration, rounded } from "./words.js";

/** @import { Point } from "./data.js" */
/** @typedef {{name: string, points: Point[]}} Line */
/** @typedef {{x: (run: number) => string, y: (seconds: number) => string}} Plane */

const MOST_LINES = 8;
const MOST_COMMITS = 40;
const MOST_LABELS = 12;

/** @param {Point} point */
function stepWords([run, , , , step]) {
  const { name, title } = data.runs[run];
  const change = step > 1 ? `${rounded(step)}× slower` : `${rounded(1 / step)}× faster`;
  return `${change} from ${name}${title && ` “${title}”`}`;
}

/** @param {Line} line @param {number} number @param {Plane} plane */
function plotted({ name, points }, number, { x, y }) {
  const marks = points.map(([run, median, low, high, step], n) => {
    const at = { cx: x(run), cy: y(median) };
    const before = points[Math.max(n - 1, 0)];
    return [
      shape("line", { x1: x(before[0]), y1: y(before[1]), x2: at.cx, y2: at.cy }),
      shape("line", { x1: at.cx, y1: y(low), x2: at.cx, y2: y(high) }),
      step > 0 && shape("circle", { ...at, r: 9, class: "step" }),
      shape(
        "circle",
        { ...at, r: 3 },
        shape("title", {}, `${name}, ${data.runs[run].name}: ${duration(median)}`),
      ),
    ];
  });
  return shape("g", { class: `series series-${number}` }, marks);
}

/** @param {Line} line @param {number} number */
function keyEntry({ name, points }, number) {
  const steps = points.filter((point) => point[4]);
  return h(
    "li",
    {},
    h("span", { class: `swatch series-${number}` }),
    wrappable(name),
    `: ${duration(points[0][1])} → ${duration(points[points.length - 1][1])}`,
    steps.map((point) => h("p", {}, h("b", {}, "Step: "), stepWords(point))),
  );
}

/** @param {Line[]} all */
export function trend(all) {
  const slotOf = firstOfCommit();
  const long = leading(
    all.filter(({ points }) => points.length > 1),
    ({ points }) => points.some((point) => point[4]),
  );
  if (long.length === 0)
    return aside("A trend needs runs of two commits in one cell on one machine.");
  const known = distinct(long.flatMap(({ points }) => points.map(([run]) => slotOf[run])));
  const slots = known.sort((one, other) => one - other).slice(-MOST_COMMITS);
  const lines = long.slice(0, MOST_LINES).map(({ name, points }) => ({
    name,
    points: points.filter(([run]) => slotOf[run] >= slots[0]),
  }));
  const scale = scaleFor(
    lines.flatMap(({ points }) => points.flatMap((point) => point.slice(2, 4))),
  );
  /** @type {Plane} */
  const plane = {
    x: (run) => `${(100 * (slots.indexOf(slotOf[run]) + 0.5)) / slots.length}%`,
    y: (seconds) => `${100 - scale.at(seconds)}%`,
  };
  const rules = scale.ticks.map((tick) => [
    shape("line", { class: "rule", x1: 0, x2: "100%", y1: plane.y(tick), y2: plane.y(tick) }),
    shape("text", { x: -6, y: plane.y(tick), dy: 4, "text-anchor": "end" }, duration(tick)),
  ]);
  const labels = slots
    .filter((_, n) => (slots.length - 1 - n) % Math.ceil(slots.length / MOST_LABELS) === 0)
    .map((run) =>
      shape("text", { x: plane.x(run), y: "100%", dy: 6, class: "upright" }, runLabel(run)),
    );
  const about = {
    class: "trend",
    role: "img",
    "aria-label": "Median time by commit. The list below has its figures.",
  };
  return [
    aside(
      `Median time by commit${scale.isLog ? ", on a logarithmic scale" : ""}. A bar spans the runs of one commit, a ring marks a step, and + marks uncommitted changes.`,
    ),
    shape(
      "svg",
      about,
      rules,
      labels,
      lines.map((line, number) => plotted(line, number, plane)),
    ),
    h("ul", { class: "list key" }, lines.map(keyEntry)),
    long.length > lines.length &&
      aside(
        `These are ${lines.length} of ${long.length} lines, steps first. Choose a cell or a variant for the others.`,
      ),
    known.length > slots.length &&
      aside(`These are the last ${slots.length} of ${known.length} commits.`),
  ];
}
