/** @typedef {{ticks: number[], at: (seconds: number) => number, isLog: boolean}} Scale */

const WIDEST_LINEAR = 50;

/**
 * Round ticks that cover the times, and each time's place between them from 0 to 100.
 * @param {number[]} seconds
 * @returns {Scale}
 */
export function scaleFor(seconds) {
  const real = seconds.filter((value) => value > 0);
  const top = real.reduce((one, other) => Math.max(one, other), 1e-12);
  const bottom = real.reduce((one, other) => Math.min(one, other), top);
  const isLog = top / bottom > WIDEST_LINEAR;
  const place = isLog ? Math.log10 : Number;
  const start = isLog ? Math.floor(place(bottom)) : 0;
  const rough = (place(top) - start) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5].map((times) => times * power).find((step) => step >= rough) ?? 10 * power;
  const step = isLog ? Math.ceil(rough) : round;
  const steps = Math.ceil((place(top) - start) / step);
  const places = Array.from({ length: steps + 1 }, (_, n) => start + n * step);
  return {
    ticks: isLog ? places.map((exponent) => 10 ** exponent) : places,
    at: (value) => Math.max(0, (100 * (place(value) - start)) / (steps * step)),
    isLog,
  };
}
