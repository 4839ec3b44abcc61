// This module renders a bar chart that compares a benchmark's variants and cells on one scale.
import { groupBy, removeDuplicates } from "./arrays.js";
import { data } from "./data.js";
import { createElement, createSvgElement, joinChildren, renderWrappable } from "./dom.js";
import { formatDuration, roundToSignificant } from "./format.js";
import { renderCellLink } from "./links.js";
import { formatMarks } from "./marks.js";
import { renderBold, renderNote } from "./parts.js";
import { createScale } from "./scale.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";
import { getQuartiles } from "./timings.js";

/** @import { Scale } from "./scale.js" */
/** @import { Timing } from "./timings.js" */

/**
 * Render a table that has a row with a bar for each timing.
 * @param {Timing[]} timings
 */
export function renderComparison(timings) {
  const plottedTimes = timings.flatMap((timing) => [
    timing.median_seconds,
    getQuartiles(timing).high,
  ]);
  const scale = createScale(plottedTimes);
  const machines = removeDuplicates(timings.map((timing) => timing.cell.machine));

  /**
   * Render the row of one timing.
   * @param {Timing} timing
   */
  function renderRow(timing) {
    return [
      renderTimingHeader(timing, { showsMachine: machines.length > 1 }),
      createElement("td", { class: "track" }, renderBar(timing, scale), renderFigures(timing)),
    ];
  }

  const headers = [renderColumnHeader("Variant and cell"), renderAxisHeader(scale)];
  const timingsByVariant = groupBy(timings, (timing) => timing.variant);
  const orderedTimings = [...timingsByVariant.values()].flat();
  const explanation = "Shorter is faster. The whisker spans the middle half of the rounds.";
  return [
    renderTable(headers, orderedTimings, renderRow, { name: "timings" }),
    renderNote(`${explanation} ${describeMachines(machines)}`),
  ];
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
 */
function renderAxisHeader(scale) {
  const title = scale.isLogarithmic ? "Median time, logarithmic" : "Median time";
  const tickLabels = scale.ticks.map((tick) => {
    const attributes = { x: `${scale.toPercent(tick)}%`, y: "80%", "text-anchor": "middle" };
    return createSvgElement("text", attributes, formatDuration(tick));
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
 */
function renderBar(timing, scale) {
  const { low, high } = getQuartiles(timing);
  // An estimated quartile can be negative, and then has no logarithm.
  const lowX = `${scale.toPercent(Math.max(low, 0))}%`;
  const highX = `${scale.toPercent(Math.max(high, 0))}%`;
  const barWidth = `${scale.toPercent(timing.median_seconds)}%`;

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
 */
function renderFigures(timing) {
  const median = renderBold(formatDuration(timing.median_seconds));
  const { low, high } = getQuartiles(timing);
  const spread = timing.iqr_seconds > 0 && ` (${formatDuration(low)} to ${formatDuration(high)})`;
  const rates = Object.entries(timing.rates).map(
    ([unit, rate]) => `, ${roundToSignificant(rate)} ${unit}`,
  );
  return renderNote(median, spread, rates);
}
