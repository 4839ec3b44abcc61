// The variants of a benchmark, in all cells, on one scale.
import { choice, chosen } from "./controls.js";
import { data } from "./data.js";
import { h, joined, refill, shape, wrappable } from "./dom.js";
import { distinct, grouped } from "./lists.js";
import { aside, cellLink, column, rowHead, table, title } from "./parts.js";
import { scaleFor } from "./scale.js";
import { trend } from "./trend.js";
import { duration, rounded } from "./words.js";

/** @import { Benchmark, Cell } from "./data.js" */
/** @import { Scale } from "./scale.js" */
/** @typedef {Benchmark & {cell: Cell, variant: string}} Timing */

/** @param {string} id */
export const familyOf = (id) => id.replace(/\[.*\]$/s, "");

export const families = grouped(
  data.cells.flatMap((cell) =>
    cell.benchmarks.map((each) => ({
      ...each,
      cell,
      variant: /\[(.*)\]$/s.exec(each.id)?.[1] ?? "",
    })),
  ),
  (timing) => familyOf(timing.id),
);

/** @param {Timing} timing Results of manycell 0.1.0 have the range's width, and not its start. */
function quartiles({ q1_seconds, iqr_seconds, median_seconds }) {
  const low = q1_seconds || median_seconds - iqr_seconds / 2;
  return [low, low + iqr_seconds];
}

/** @param {Timing} timing @param {Scale} scale */
function bar(timing, { at, ticks }) {
  const [low, high] = quartiles(timing).map((seconds) => `${at(Math.max(seconds, 0))}%`);
  /** @param {string} x @param {string} look */
  const upright = (x, look) => shape("line", { class: look, x1: x, x2: x, y1: "15%", y2: "85%" });
  return shape(
    "svg",
    { "aria-hidden": "true" },
    ticks.map((tick) => upright(`${at(tick)}%`, "rule")),
    shape("rect", { y: "25%", height: "50%", width: `${at(timing.median_seconds)}%` }),
    shape("line", { class: "spread", x1: low, x2: high, y1: "50%", y2: "50%" }),
    [low, high].map((x) => upright(x, "spread")),
  );
}

/** @param {Timing[]} timings */
function comparison(timings) {
  const scale = scaleFor(
    timings.flatMap((timing) => [timing.median_seconds, quartiles(timing)[1]]),
  );
  const machines = distinct(timings.map(({ cell }) => cell.machine));
  const ticks = scale.ticks.map((tick) =>
    shape("text", { x: `${scale.at(tick)}%`, y: "80%", "text-anchor": "middle" }, duration(tick)),
  );
  /** @param {Timing} timing */
  function row(timing) {
    const { cell, variant, device, rates } = timing;
    const where = [
      cell.runtime !== "native" && cell.runtime,
      machines.length > 1 && cell.machine,
      device,
    ];
    const speeds = Object.entries(rates).map(([unit, rate]) => `${rounded(rate)} ${unit}`);
    const spread = timing.iqr_seconds > 0 && ` (${quartiles(timing).map(duration).join(" to ")})`;
    return [
      rowHead(
        variant && [h("b", {}, wrappable(variant)), " "],
        cellLink(cell.id),
        aside(joined(where, ", ")),
      ),
      h(
        "td",
        { class: "track" },
        bar(timing, scale),
        aside(
          h("b", {}, duration(timing.median_seconds)),
          spread,
          speeds.map((speed) => `, ${speed}`),
        ),
      ),
    ];
  }
  const axis = column(
    [
      `Median time${scale.isLog ? ", logarithmic" : ""}`,
      shape("svg", { "aria-hidden": "true" }, ticks),
    ],
    "track",
  );
  const ordered = [...grouped(timings, (timing) => timing.variant).values()].flat();
  const on =
    machines.length > 1
      ? "Times from different machines cannot be compared."
      : machines[0] && `Measured on ${machines[0]}.`;
  return [
    table("timings", [column("Variant and cell"), axis], ordered, row),
    aside(`Shorter is faster. The whisker spans the middle half of the rounds. ${on}`),
  ];
}

export function benchmarksView() {
  const names = [...families.keys()];
  if (names.length === 0) return [title("Benchmarks"), aside("This run timed nothing.")];
  const narrowing = h("span", { class: "controls" });
  const holder = h("div");
  const family = () => families.get(chosen("name", names)) ?? [];
  const variants = () => [
    "all variants",
    ...distinct(family().map((timing) => timing.variant)).filter(Boolean),
  ];
  const ids = () => ["all cells", ...distinct(family().map((timing) => timing.cell.id))];
  function draw() {
    const [variant, id] = [chosen("variant", variants()), chosen("cell", ids())];
    const timings = family().filter(
      (timing) =>
        ["all variants", timing.variant].includes(variant) &&
        ["all cells", timing.cell.id].includes(id),
    );
    const lines = timings.map((timing) => ({
      name: `${timing.variant} ${timing.cell.id}`.trim(),
      points: data.series[timing.id][timing.cell.id],
    }));
    refill(
      holder,
      timings.length
        ? [comparison(timings), h("h3", {}, "Trend"), trend(lines)]
        : aside("That cell did not time that variant."),
    );
  }
  function choose() {
    refill(
      narrowing,
      variants().length > 2 && choice("Variant", "variant", variants(), draw),
      choice("Cell", "cell", ids(), draw),
    );
    draw();
  }
  choose();
  return [
    title("Benchmarks"),
    h("div", { class: "controls" }, choice("Benchmark", "name", names, choose), narrowing),
    holder,
  ];
}
