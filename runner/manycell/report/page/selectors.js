// This module chooses cells as the command line does: by id, by glob, or by axis=value[,axis=value].
import { groupBy } from "./arrays.js";
import { data } from "./data.js";

/** @import { Cell } from "./data.js" */

// This matches one element of a glob: a set of characters such as "[!a-c]", or else one character.
const GLOB_ELEMENT = /\[!?[^\]]+\]|./gs;
const SPECIAL_IN_PATTERN = /[^\w]/g;

/**
 * Return the cells that any of some selectors matches. Spaces divide the selectors.
 *
 * A word that is no cell's id selects the cells whose ids contain it. No selector selects all.
 * @param {string} text
 */
export function selectCells(text) {
  // The shell would take away the quotes around a glob.
  const selectors = text.replace(/["']/g, "").replace(/,\s+/g, ",").split(/\s+/).filter(Boolean);
  if (selectors.length === 0) {
    return data.cells;
  }
  const conditions = selectors.map(parseSelector);
  return data.cells.filter((cell) => conditions.some((matches) => matches(cell)));
}

/**
 * Return the condition that a selector stands for.
 * @param {string} selector
 * @returns {(cell: Cell) => boolean}
 */
function parseSelector(selector) {
  if (selector.includes("=")) {
    return parseAxisRule(selector);
  }
  const name = selector.toLowerCase();
  if (data.cells.some((cell) => cell.id.toLowerCase() === name)) {
    return (cell) => cell.id.toLowerCase() === name;
  }
  const pattern = convertGlob(/[*?[]/.test(name) ? name : `*${name}*`);
  return (cell) => pattern?.test(cell.id.toLowerCase()) ?? false;
}

/**
 * Return the condition of a selector such as "os=linux,bits=32". An axis may be named twice.
 * @param {string} selector
 * @returns {(cell: Cell) => boolean}
 */
function parseAxisRule(selector) {
  const parts = selector.split(",").map((part) => {
    const [axis, ...rest] = part.split("=");
    return { axis, value: findCanonicalValue(axis, rest.join("=")) };
  });
  const alternatives = [...groupBy(parts, (part) => part.axis).values()];
  return (cell) => {
    const valuesByAxis = new Map(Object.entries(cell.selectable));
    return alternatives.every((choices) =>
      choices.some(({ axis, value }) => valuesByAxis.get(axis)?.includes(value)),
    );
  };
}

/**
 * Return the value that a spelling stands for on an axis, such as "windows" for "Win".
 * @param {string} axis
 * @param {string} spelling
 */
function findCanonicalValue(axis, spelling) {
  const spellings = new Map(Object.entries(data.spellings)).get(axis) ?? {};
  return new Map(Object.entries(spellings)).get(spelling.toLowerCase()) ?? spelling;
}

/**
 * Return a regular expression for a glob, or null if it has a range such as "[z-a]".
 * @param {string} glob
 */
function convertGlob(glob) {
  const source = glob.replace(/\*+/g, "*").replace(GLOB_ELEMENT, convertGlobElement);
  try {
    return new RegExp(`^${source}$`);
  } catch {
    return null;
  }
}

/**
 * Return the regular expression for one element of a glob.
 * @param {string} element
 */
function convertGlobElement(element) {
  if (element === "*") {
    return ".*";
  }
  if (element === "?") {
    return ".";
  }
  if (element.length === 1) {
    return element.replace(SPECIAL_IN_PATTERN, "\\$&");
  }
  return element.replace(/[\\^]/g, "\\$&").replace("[!", "[^");
}
