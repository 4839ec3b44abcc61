// This module collects the benchmarks' timings from all cells.
//
// The id "dot[simd]" names the variant "simd" of the benchmark family "dot".
import { groupBy } from "./arrays.js";
import { data } from "./data.js";

/** @import { Benchmark, Cell } from "./data.js" */

/**
 * The timing of one variant in one cell. The variant is "" if the benchmark's id names none.
 * @typedef {Benchmark & {cell: Cell, variant: string}} Timing
 */

// This matches "[simd]" at the end of an id, and captures "simd".
const VARIANT_SUFFIX = /\[(.*)\]$/s;

const allTimings = collectTimings();
const timingsByBareName = groupBy(allTimings, (timing) => removeVariant(timing.id));
const sharedNames = new Set(
  [...timingsByBareName.keys()].filter(
    (name) => countSuites(timingsByBareName.get(name) ?? []) > 1,
  ),
);

export const timingsByFamily = groupBy(allTimings, (timing) => nameFamily(timing.suite, timing.id));

/**
 * Return from how many suites some timings are.
 * @param {Timing[]} timings
 */
function countSuites(timings) {
  return new Set(timings.map((timing) => timing.suite)).size;
}

/**
 * Return a benchmark's id, followed by its suite if another suite has a family of that name.
 * @param {string} benchmarkId
 * @param {string} suite
 */
export function appendSuiteIfShared(benchmarkId, suite) {
  return sharedNames.has(removeVariant(benchmarkId)) ? `${benchmarkId} (${suite})` : benchmarkId;
}

/**
 * Return the name of a benchmark's family, which no family of another suite has.
 * @param {string} suite
 * @param {string} benchmarkId
 */
export function nameFamily(suite, benchmarkId) {
  return appendSuiteIfShared(removeVariant(benchmarkId), suite);
}

/** Return the latest timing of each benchmark in each cell. */
function collectTimings() {
  /** @type {Timing[]} */
  const timings = [];
  for (const cell of data.cells) {
    for (const benchmark of cell.benchmarks) {
      timings.push({ ...benchmark, cell, variant: getVariantName(benchmark.id) });
    }
  }
  return timings;
}

/**
 * Return a benchmark's id without its variant.
 * @param {string} benchmarkId
 */
function removeVariant(benchmarkId) {
  return benchmarkId.replace(VARIANT_SUFFIX, "");
}

/**
 * Return the variant in a benchmark's id, or "" if it has none.
 * @param {string} benchmarkId
 */
function getVariantName(benchmarkId) {
  const match = VARIANT_SUFFIX.exec(benchmarkId);
  return match ? match[1] : "";
}

/**
 * Return the first and the third quartile of a timing, in seconds.
 * @param {Timing} timing
 */
export function getQuartiles({ q1_seconds, iqr_seconds, median_seconds }) {
  // Results of manycell 0.1.0 have only the width of the range, so it is centred on the median.
  const low = q1_seconds || median_seconds - iqr_seconds / 2;
  return { low, high: low + iqr_seconds };
}
