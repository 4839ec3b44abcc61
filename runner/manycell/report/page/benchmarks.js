// This module renders the view #benchmarks, which shows one benchmark family at a time.
import { removeDuplicates } from "./arrays.js";
import { renderComparison, renderOtherFigures } from "./comparison.js";
import { getSelectedOption, renderMenu } from "./controls.js";
import { createElement, replaceContent } from "./dom.js";
import { INSTRUCTIONS, TIME } from "./measures.js";
import { renderNote, renderSection, renderTitle } from "./parts.js";
import { timingsByFamily } from "./timings.js";
import { renderTrend } from "./trend.js";
import { renderUntimedCells, renderUntimedRun } from "./untimed.js";

/** @import { Timing } from "./timings.js" */

const ALL_VARIANTS = "all variants";
const ALL_CELLS = "all cells";

/** Render the menus that select a family, a variant and a cell, and the charts for them. */
export function renderBenchmarksView() {
  const familyNames = [...timingsByFamily.keys()];
  if (familyNames.length === 0) {
    return [renderTitle("Benchmarks"), renderNote("This run timed nothing."), renderUntimedRun()];
  }
  const filterMenus = createElement("span", { class: "controls" });
  const charts = createElement("div");

  /** Draw the menus and the charts of the selected family. */
  function drawFamily() {
    const familyName = getSelectedOption("name", familyNames);
    const familyTimings = timingsByFamily.get(familyName) ?? [];

    /** Draw the charts of the selected variant and cell. */
    function drawCharts() {
      replaceContent(
        charts,
        renderCharts(selectTimings(familyTimings), selectVariant(familyTimings)),
      );
    }

    replaceContent(filterMenus, renderFilterMenus(familyTimings, drawCharts));
    drawCharts();
  }

  drawFamily();
  const familyMenu = renderMenu("Benchmark", "name", familyNames, drawFamily);
  const controls = createElement("div", { class: "controls" }, familyMenu, filterMenus);
  return [renderTitle("Benchmarks"), controls, charts];
}

/**
 * Return the names of the variants that some timings have.
 * @param {Timing[]} timings
 */
function listVariants(timings) {
  const variants = timings.map((timing) => timing.variant);
  return removeDuplicates(variants.filter(Boolean));
}

/**
 * Return the ids of the cells that some timings come from.
 * @param {Timing[]} timings
 */
function listTimedCellIds(timings) {
  return removeDuplicates(timings.map((timing) => timing.cell.id));
}

/**
 * Render the menu of a family's cells, and the menu of its variants if it has several.
 * @param {Timing[]} familyTimings
 * @param {() => void} onChange
 */
function renderFilterMenus(familyTimings, onChange) {
  const variants = listVariants(familyTimings);
  const cellIds = listTimedCellIds(familyTimings);
  return [
    variants.length > 1 && renderMenu("Variant", "variant", [ALL_VARIANTS, ...variants], onChange),
    renderMenu("Cell", "cell", [ALL_CELLS, ...cellIds], onChange),
  ];
}

/**
 * Return those of a family's timings that have the selected variant.
 * @param {Timing[]} familyTimings
 */
function selectVariant(familyTimings) {
  const variant = getSelectedOption("variant", [ALL_VARIANTS, ...listVariants(familyTimings)]);
  return familyTimings.filter((timing) => variant === ALL_VARIANTS || timing.variant === variant);
}

/**
 * Return those of a family's timings that have the selected variant and cell.
 * @param {Timing[]} familyTimings
 */
function selectTimings(familyTimings) {
  const cellId = getSelectedOption("cell", [ALL_CELLS, ...listTimedCellIds(familyTimings)]);
  return selectVariant(familyTimings).filter(
    (timing) => cellId === ALL_CELLS || timing.cell.id === cellId,
  );
}

/**
 * Render the comparison of some timings, and their trend over the recent commits.
 * @param {Timing[]} timings
 * @param {Timing[]} timingsOfAllCells
 */
function renderCharts(timings, timingsOfAllCells) {
  const untimedCells = renderUntimedCells(timingsOfAllCells);
  if (timings.length === 0) {
    return [renderNote("That cell did not time that variant."), untimedCells];
  }
  const timed = timings.filter((timing) => timing.median_seconds !== null);
  const counted = timings.filter((timing) => timing.instructions !== null);
  const others = timings.filter((timing) => !timed.includes(timing) && !counted.includes(timing));
  return [
    timed.length > 0 && renderComparison(timed, TIME),
    counted.length > 0 && renderComparison(counted, INSTRUCTIONS),
    others.length > 0 && renderOtherFigures(others),
    untimedCells,
    timed.length > 0 && renderSection("Trend", renderTrend(timed, TIME)),
    counted.length > 0 && renderSection("Trend of the counts", renderTrend(counted, INSTRUCTIONS)),
  ];
}
