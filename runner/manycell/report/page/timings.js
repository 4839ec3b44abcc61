// This module collects the benchmarks' timings from all cells.
//
// The id "dot[simd]" names the variant "simd" of the benchmark family "dot". In a suite with a
// command, so do "dot/simd" of Google Benchmark and "dot::simd" of Catch2.
import { groupBy } from "./arrays.js";
import { data } from "./data.js";

/** @import { Benchmark, Cell } from "./data.js" */

/**
 * The timing of one variant in one cell. The variant is "" if the benchmark's id names none.
 * @typedef {Benchmark & {cell: Cell, variant: string}} Timing
 */

// This matches "[simd]" at the end of an id, and captures "simd".
const VARIANT_SUFFIX = /\[(.*)\]$/s;
// This matches "::simd", unless that is in a template's arguments, or else "/simd".
const NATIVE_VARIANT_SUFFIXES = [/(?<=^[^<]*)::(.*)$/s, /\/(.*)$/s];

const nativeSuites = new Set(
  data.cells
    .flatMap((cell) => cell.stages)
    .filter((stage) => stage.kind === "native-benchmark")
    .map((stage) => stage.name.slice("test:".length)),
);

const allTimings = collectTimings();
const timingsByBareName = groupBy(allTimings, ({ suite, id }) => splitId(suite, id).family);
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
  return sharedNames.has(splitId(suite, benchmarkId).family)
    ? `${benchmarkId} (${suite})`
    : benchmarkId;
}

/**
 * Return the name of a benchmark's family, which no family of another suite has.
 * @param {string} suite
 * @param {string} benchmarkId
 */
export function nameFamily(suite, benchmarkId) {
  const { family } = splitId(suite, benchmarkId);
  return sharedNames.has(family) ? `${family} (${suite})` : family;
}

/** Return the latest timing of each benchmark in each cell. */
function collectTimings() {
  /** @type {Timing[]} */
  const timings = [];
  for (const cell of data.cells) {
    for (const benchmark of cell.benchmarks) {
      timings.push({ ...benchmark, cell, variant: splitId(benchmark.suite, benchmark.id).variant });
    }
  }
  return timings;
}

/**
 * Return the family and the variant in a benchmark's id. The variant is "" if it has none.
 * @param {string} suite
 * @param {string} benchmarkId
 */
function splitId(suite, benchmarkId) {
  for (const suffix of nativeSuites.has(suite) ? NATIVE_VARIANT_SUFFIXES : [VARIANT_SUFFIX]) {
    const match = suffix.exec(benchmarkId);
    if (match) {
      return { family: benchmarkId.slice(0, match.index), variant: match[1] };
    }
  }
  return { family: benchmarkId, variant: "" };
}

/**
 * Return the first and the third quartile of a timing, in seconds.
 * @param {Timing} timing
 */
export function getQuartiles({ q1_seconds, iqr_seconds, median_seconds }) {
  // Results of manycell 0.1.0 have only the width of the range, so it is centred on the median.
  const low = q1_seconds || (median_seconds ?? 0) - iqr_seconds / 2;
  return { low, high: low + iqr_seconds };
}
