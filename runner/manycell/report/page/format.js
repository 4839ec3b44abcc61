// This module turns numbers, times and names into the text that the page shows.

export const NO_BREAK_SPACE = "\u00a0";

const SIGNIFICANT_DIGITS = 3;
const SHORT_COMMIT_LENGTH = 7;
const NANOSECONDS = { symbol: "ns", seconds: 1e-9, perSecond: 1e9 };
const TIME_UNITS = [
  { symbol: "s", seconds: 1, perSecond: 1 },
  { symbol: "ms", seconds: 1e-3, perSecond: 1e3 },
  { symbol: "µs", seconds: 1e-6, perSecond: 1e6 },
  NANOSECONDS,
];

/**
 * Return a number with thousands separators, such as "1,403".
 * @param {number} number
 */
export function formatNumber(number) {
  return number.toLocaleString("en");
}

/**
 * Return a number rounded to three significant digits.
 * @param {number} number
 */
export function roundToSignificant(number) {
  return Number(number.toPrecision(SIGNIFICANT_DIGITS));
}

/**
 * Return a count with its noun, such as "1 cell" or "2,000 tests".
 * @param {number} count
 * @param {string} noun The singular.
 */
export function formatCount(count, noun) {
  const ending = count === 1 ? "" : "s";
  return `${formatNumber(count)} ${noun}${ending}`;
}

/**
 * Return a duration in the largest unit in which it is at least 1, such as "2.5 µs".
 * @param {number} seconds
 */
export function formatDuration(seconds) {
  if (seconds === 0) {
    return `0${NO_BREAK_SPACE}s`;
  }
  // Rounding comes first, so that 0.9999 s becomes "1 s" and not "1,000 ms".
  const roundedSeconds = roundToSignificant(seconds);
  const unit = TIME_UNITS.find((candidate) => roundedSeconds >= candidate.seconds) ?? NANOSECONDS;
  const amount = roundToSignificant(seconds * unit.perSecond);
  return `${formatNumber(amount)}${NO_BREAK_SPACE}${unit.symbol}`;
}

/**
 * Return a time to the minute, such as "2026-01-31 09:30 UTC".
 * @param {string} isoTime
 */
export function formatTime(isoTime) {
  const toTheMinute = isoTime.slice(0, "YYYY-MM-DDThh:mm".length);
  return `${toTheMinute.replace("T", " ")} UTC`;
}

/**
 * Return a time without its year and zone, such as "01-31 09:30".
 * @param {string} isoTime
 */
export function formatShortTime(isoTime) {
  return formatTime(isoTime).slice("YYYY-".length, "YYYY-MM-DD hh:mm".length);
}

/**
 * Return the start of a commit's hash, as git shows it.
 * @param {string} commit
 */
export function formatCommit(commit) {
  return commit.slice(0, SHORT_COMMIT_LENGTH);
}

/**
 * Return an outcome or a status in words, such as "not run" for "not_run".
 * @param {string} status
 */
export function formatStatus(status) {
  return status.replace("_", " ");
}

/**
 * Return the first line of a text.
 * @param {string} text
 */
export function getFirstLine(text) {
  return text.split("\n", 1)[0];
}

/**
 * Return a text, cut off with an ellipsis if it is too long.
 * @param {string} text
 * @param {number} maxLength
 */
export function truncate(text, maxLength) {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}
