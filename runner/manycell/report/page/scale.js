// This module chooses the time axis of a chart.

/**
 * An axis for times.
 * @typedef {object} Scale
 * @property {number[]} ticks The round times, in seconds, at which the axis is marked.
 * @property {(seconds: number) => number} toPercent It returns a time's position, from 0 to 100.
 * @property {boolean} isLogarithmic
 */

// If the longest time is more than this many times the shortest, the scale is logarithmic.
const MAX_LINEAR_RATIO = 50;
const MAX_SCALE_STEPS = 4;
// An axis reaches at least this far, so that it has a length even if all times are zero.
const MIN_SCALE_SECONDS = 1e-12;

/**
 * Return a scale with round ticks that covers some times.
 * @param {number[]} times In seconds.
 */
export function createScale(times) {
  const positiveTimes = times.filter((seconds) => seconds > 0);
  const longest = positiveTimes.reduce((one, other) => Math.max(one, other), MIN_SCALE_SECONDS);
  const shortest = positiveTimes.reduce((one, other) => Math.min(one, other), longest);
  if (longest / shortest > MAX_LINEAR_RATIO) {
    return createLogarithmicScale(shortest, longest);
  }
  return createLinearScale(longest);
}

/**
 * Return a linear scale that starts at zero.
 * @param {number} longest
 * @returns {Scale}
 */
function createLinearScale(longest) {
  const step = roundUpToTickStep(longest / MAX_SCALE_STEPS);
  const stepCount = Math.ceil(longest / step);
  return {
    ticks: listSteps(0, step, stepCount),
    toPercent: (seconds) => convertToPercent(seconds, stepCount * step),
    isLogarithmic: false,
  };
}

/**
 * Return a logarithmic scale whose ticks are powers of ten.
 * @param {number} shortest
 * @param {number} longest
 * @returns {Scale}
 */
function createLogarithmicScale(shortest, longest) {
  const firstExponent = Math.floor(Math.log10(shortest));
  const exponentRange = Math.log10(longest) - firstExponent;
  const step = Math.ceil(exponentRange / MAX_SCALE_STEPS);
  const stepCount = Math.ceil(exponentRange / step);
  const exponents = listSteps(firstExponent, step, stepCount);
  return {
    ticks: exponents.map((exponent) => 10 ** exponent),
    toPercent: (seconds) => convertToPercent(Math.log10(seconds) - firstExponent, stepCount * step),
    isLogarithmic: true,
  };
}

/**
 * Round a number up to 1, 2 or 5 times a power of ten.
 * @param {number} number
 */
function roundUpToTickStep(number) {
  const powerOfTen = 10 ** Math.floor(Math.log10(number));
  for (const factor of [1, 2, 5]) {
    if (factor * powerOfTen >= number) {
      return factor * powerOfTen;
    }
  }
  return 10 * powerOfTen;
}

/**
 * Return `start`, and the number that is reached after each of some equal steps.
 * @param {number} start
 * @param {number} step
 * @param {number} stepCount
 */
function listSteps(start, step, stepCount) {
  const numbers = [];
  for (let index = 0; index <= stepCount; index++) {
    numbers.push(start + index * step);
  }
  return numbers;
}

/**
 * Return a distance from the start of an axis as a percentage of its length, and at least 0.
 * @param {number} distance
 * @param {number} axisLength
 */
function convertToPercent(distance, axisLength) {
  return Math.max(0, (100 * distance) / axisLength);
}
