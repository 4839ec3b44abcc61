// Every text enters the page here, as a text node, and so stays text.

/** @typedef {Node | string | false | null | undefined | 0} Leaf */
/** @typedef {Leaf | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | false | undefined | (() => void)>} Attributes */

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Child} child What is falsy is left out.
 */
export function filled(element, child) {
  if (Array.isArray(child)) for (const each of child) filled(element, each);
  else if (child) element.append(child);
  return element;
}

/** @param {Element} element @param {Children} children */
export function refill(element, ...children) {
  element.replaceChildren();
  filled(element, children);
}

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Attributes} attributes A function listens for the event of its name.
 */
function dressed(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export const h = (tag, attributes = {}, ...children) =>
  filled(dressed(document.createElement(tag), attributes), children);

/** @param {string} tag @param {Attributes} attributes @param {Children} children */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return filled(dressed(element, attributes), children);
}

/** @param {string} name It wraps at an underscore only if no line has room for it. */
function unbroken(name) {
  const words = name.match(/[^_]*_+|[^_]+/g) ?? [];
  if (words.length < 2) return [name, /[/\\:,]$/.test(name) && h("wbr")];
  return h(
    "span",
    { class: "id" },
    words.map((word) => [word, h("wbr")]),
  );
}

/**
 * A text with paths and names, which may wrap after their separators.
 * @param {string} text
 */
export const wrappable = (text) =>
  text.split(/([^\s/\\:,]+[/\\:,]*)/).map((part, n) => (n % 2 ? unbroken(part) : part));

/** @param {Children} children @param {string} separator */
export const joined = (children, separator) =>
  children.filter(Boolean).map((child, n) => [n > 0 && separator, child]);
