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

export const timingsByFamily = groupBy(collectTimings(), (timing) => getFamilyName(timing.id));

/** Return every timing of this run. */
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
export function getFamilyName(benchmarkId) {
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
