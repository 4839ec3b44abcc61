// This module renders a bar chart that compares a benchmark's variants and cells on one scale.
import { groupBy, removeDuplicates } from "./arrays.js";
import { data } from "./data.js";
import { createElement, createSvgElement, joinChildren, renderWrappable } from "./dom.js";
import { formatNumber, roundToSignificant } from "./format.js";
import { renderCellLink } from "./links.js";
import { formatMarks } from "./marks.js";
import { TIME } from "./measures.js";
import { renderBold, renderNote } from "./parts.js";
import { createScale } from "./scale.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Measure } from "./measures.js" */
/** @import { Scale } from "./scale.js" */
/** @import { Timing } from "./timings.js" */

/**
 * Render a table that has a row with a bar for each timing.
 * @param {Timing[]} timings Each has a figure of that measure.
 * @param {Measure} measure
 */
export function renderComparison(timings, measure) {
  const plottedValues = timings.flatMap((timing) => [
    measure.getValue(timing) ?? 0,
    measure.getSpread(timing)?.high ?? 0,
  ]);
  const scale = createScale(plottedValues);
  const machines = removeDuplicates(timings.map((timing) => timing.cell.machine));

  /**
   * Render the row of one timing.
   * @param {Timing} timing
   */
  function renderRow(timing) {
    return [
      renderTimingHeader(timing, { showsMachine: machines.length > 1 }),
      createElement(
        "td",
        { class: "track" },
        renderBar(timing, scale, measure),
        renderFigures(timing, measure),
      ),
    ];
  }

  const headers = [renderColumnHeader("Variant and cell"), renderAxisHeader(scale, measure)];
  const timingsByVariant = groupBy(timings, (timing) => timing.variant);
  const orderedTimings = [...timingsByVariant.values()].flat();
  return [
    renderTable(headers, orderedTimings, renderRow, { name: "timings" }),
    renderNote(measure.explanation, measure === TIME && ` ${describeMachines(machines)}`),
  ];
}

/**
 * Render a table of the benchmarks that have only rates or counters.
 * @param {Timing[]} timings
 */
export function renderOtherFigures(timings) {
  const headers = [renderColumnHeader("Variant and cell"), renderColumnHeader("Figures")];

  /**
   * Render the row of one timing.
   * @param {Timing} timing
   */
  function renderRow(timing) {
    return [
      renderTimingHeader(timing, { showsMachine: false }),
      createElement("td", {}, renderWrappable(listRatesAndCounters(timing).join(", "))),
    ];
  }

  return renderTable(headers, timings, renderRow, { name: "figures" });
}

/**
 * Return a sentence about the machines on which the timings were measured, or "" if unknown.
 * @param {string[]} machines
 */
function describeMachines(machines) {
  if (machines.length > 1) {
    return "Times from different machines cannot be compared.";
  }
  const [machine] = machines;
  return machine ? `Measured on ${machine}.` : "";
}

/**
 * Render the header of the column of bars, with a label for each tick.
 * @param {Scale} scale
 * @param {Measure} measure
 */
function renderAxisHeader(scale, measure) {
  const title = scale.isLogarithmic ? `${measure.title}, logarithmic` : measure.title;
  const tickLabels = scale.ticks.map((tick) => {
    const attributes = { x: `${scale.toPercent(tick)}%`, y: "80%", "text-anchor": "middle" };
    return createSvgElement("text", attributes, measure.format(tick));
  });
  const axis = createSvgElement("svg", { "aria-hidden": "true" }, tickLabels);
  return renderColumnHeader([title, axis], "track");
}

/**
 * Render a timing's variant and cell, and what else could have influenced it.
 * @param {Timing} timing
 * @param {{showsMachine: boolean}} options
 */
function renderTimingHeader(timing, { showsMachine }) {
  const { cell, variant, device, earlier } = timing;
  const circumstances = [
    cell.runtime !== "native" && cell.runtime,
    showsMachine && cell.machine,
    device,
    earlier !== null && `from ${data.earlier[earlier].name}`,
  ];
  return renderRowHeader(
    variant && [renderBold(renderWrappable(variant)), " "],
    renderCellLink(cell.id, formatMarks(timing, false)),
    renderNote(joinChildren(circumstances, ", ")),
  );
}

/**
 * Render a timing as a bar up to its median, with a whisker from the first to the third quartile.
 * @param {Timing} timing
 * @param {Scale} scale
 * @param {Measure} measure
 */
function renderBar(timing, scale, measure) {
  const value = measure.getValue(timing) ?? 0;
  const { low, high } = measure.getSpread(timing) ?? { low: value, high: value };
  // An estimated quartile can be negative, and then has no logarithm.
  const lowX = `${scale.toPercent(Math.max(low, 0))}%`;
  const highX = `${scale.toPercent(Math.max(high, 0))}%`;
  const barWidth = `${scale.toPercent(value)}%`;

  const gridLines = scale.ticks.map((tick) =>
    renderVerticalLine(`${scale.toPercent(tick)}%`, "rule"),
  );
  const bar = createSvgElement("rect", { y: "25%", height: "50%", width: barWidth });
  const whisker = [
    createSvgElement("line", { class: "spread", x1: lowX, x2: highX, y1: "50%", y2: "50%" }),
    renderVerticalLine(lowX, "spread"),
    renderVerticalLine(highX, "spread"),
  ];
  return createSvgElement("svg", { "aria-hidden": "true" }, gridLines, bar, whisker);
}

/**
 * Render a vertical line across a bar.
 * @param {string} x
 * @param {string} className
 */
function renderVerticalLine(x, className) {
  return createSvgElement("line", { class: className, x1: x, x2: x, y1: "15%", y2: "85%" });
}

/**
 * Render a timing in numbers, such as "2 µs (1.5 µs to 2.5 µs), 12.5 GB/s".
 * @param {Timing} timing
 * @param {Measure} measure
 */
function renderFigures(timing, measure) {
  const value = renderBold(measure.format(measure.getValue(timing) ?? 0));
  if (measure !== TIME) {
    return renderNote(value, " instructions");
  }
  const spread = measure.getSpread(timing);
  const range = spread && ` (${measure.format(spread.low)} to ${measure.format(spread.high)})`;
  const others = listRatesAndCounters(timing).map((figure) => `, ${figure}`);
  return renderNote(value, range, others);
}

/**
 * Return a timing's other figures in words, such as "12.5 GB/s" and "misses: 3".
 * @param {Timing} timing
 */
function listRatesAndCounters({ rates, counters }) {
  return [
    ...Object.entries(rates).map(([unit, rate]) => `${formatAmount(rate)} ${unit}`),
    ...Object.entries(counters).map(([name, value]) => `${name}: ${formatAmount(value)}`),
  ];
}

/**
 * Return a number with three significant digits, such as "0.0125" or "1,230,000".
 * @param {number} number
 */
function formatAmount(number) {
  const rounded = roundToSignificant(number);
  return Math.abs(rounded) >= 1 ? formatNumber(rounded) : String(rounded);
}
