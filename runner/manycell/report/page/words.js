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
  const near = rounded(seconds) || 1;
  const step = [1, 1e-3, 1e-6].findIndex((least) => near >= least);
  const [unit, scale] = [["s", "ms", "µs"][step] ?? "ns", 1000 ** (step < 0 ? 3 : step)];
  return `${digits(rounded(seconds * scale))}\u00a0${unit}`;
}
