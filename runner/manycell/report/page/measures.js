// This module describes the two kinds of figure that a benchmark's charts can show.
import { formatDuration, formatNumber } from "./format.js";
import { getQuartiles } from "./timings.js";

/** @import { Point } from "./data.js" */
/** @import { Timing } from "./timings.js" */

/**
 * A kind of figure, with the words and the formats that go with it.
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} explanation The note below the bars.
 * @property {(timing: Timing) => number?} getValue
 * @property {(timing: Timing) => {low: number, high: number}?} getSpread
 * @property {(timing: Timing) => Point[]} getPoints
 * @property {(value: number) => string} format
 * @property {{up: string, down: string}} stepWords
 */

/** @type {Measure} */
export const TIME = {
  title: "Median time",
  explanation: "Shorter is faster. The whisker spans the middle half of the rounds.",
  getValue: (timing) => timing.median_seconds,
  getSpread: (timing) => (timing.iqr_seconds > 0 ? getQuartiles(timing) : null),
  getPoints: (timing) => timing.points,
  format: formatDuration,
  stepWords: { up: "slower", down: "faster" },
};

/** @type {Measure} */
export const INSTRUCTIONS = {
  title: "Instructions",
  explanation: "These are counts and not times. Those of different processors do not compare.",
  getValue: (timing) => timing.instructions,
  getSpread: () => null,
  getPoints: (timing) => timing.count_points,
  format: formatNumber,
  stepWords: { up: "as many instructions", down: "fewer instructions" },
};
