/** @param {number} number */
export const digits = (number) => number.toLocaleString("en");

/** @param {number} number */
export const rounded = (number) => Number(number.toPrecision(3));

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const firstLine = (text) => text.split("\n", 1)[0];

/** @param {string} text @param {number} most */
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** @param {string} outcome */
export const spoken = (outcome) => outcome.replace("_", " ");

/** @param {string} started */
export const moment = (started) => `${started.slice(0, 16).replace("T", " ")} UTC`;

/** @param {number} seconds */
export function duration(seconds) {
  const near = rounded(seconds);
  if (near >= 1 || !near) return `${digits(near)} s`;
  if (near >= 1e-3) return `${rounded(near * 1e3)} ms`;
  return near >= 1e-6 ? `${rounded(near * 1e6)} µs` : `${rounded(near * 1e9)} ns`;
}
