// This module creates elements. All text enters the page as text nodes, and so never as markup.
//
// Throughout the page, a function named `render...` returns a `Child` and leaves it to its caller
// to put that into the document.

/**
 * Anything that can be put into an element. Arrays are flattened and falsy values are left out, so
 * that `condition && child` is a child that is there only if the condition holds.
 * @typedef {Node | string | false | null | undefined | 0 | Children} Child
 */
/** @typedef {Child[]} Children */

/**
 * The attributes of an element, by their names.
 * @typedef {Record<string, string | number>} Attributes
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

// This matches a name with the separators that follow it: "tests/", "a.py::", "test_b".
const NAME_WITH_SEPARATORS = /([^\s/\\:,]+[/\\:,]*)/;
const ENDS_WITH_SEPARATOR = /[/\\:,]$/;
// This matches "test_" and "b" in "test_b".
const WORD_WITH_UNDERSCORES = /[^_]*_+|[^_]+/g;

/**
 * Append a child, or nested arrays of children, to an element.
 * @param {Element} element
 * @param {Child} child
 */
export function appendContent(element, child) {
  if (Array.isArray(child)) {
    for (const item of child) {
      appendContent(element, item);
    }
  } else if (child) {
    element.append(child);
  }
}

/**
 * Replace everything in an element.
 * @param {Element} element
 * @param {Children} children
 */
export function replaceContent(element, ...children) {
  element.replaceChildren();
  appendContent(element, children);
}

/**
 * Set the attributes of an element.
 * @param {Element} element
 * @param {Attributes} attributes
 */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
}

/**
 * Return a new HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, attributes);
  appendContent(element, children);
  return element;
}

/**
 * Return a new SVG element.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  setAttributes(element, attributes);
  appendContent(element, children);
  return element;
}

/**
 * Return the children that are not falsy, with a separator between each two.
 * @param {Children} children
 * @param {string} separator
 */
export function joinChildren(children, separator) {
  /** @type {Children} */
  const joined = [];
  for (const child of children.filter(Boolean)) {
    if (joined.length > 0) {
      joined.push(separator);
    }
    joined.push(child);
  }
  return joined;
}

/**
 * Render a text in which the browser may break lines inside paths and names, after a separator.
 * @param {string} text
 */
export function renderWrappable(text) {
  return renderMatches(text, NAME_WITH_SEPARATORS, renderWrappableName);
}

/**
 * Render one name. It breaks at an underscore only if no line has room for all of it.
 * @param {string} name
 */
function renderWrappableName(name) {
  const words = name.match(WORD_WITH_UNDERSCORES) ?? [];
  if (words.length > 1) {
    const breakableWords = words.map((word) => [word, createElement("wbr")]);
    return createElement("span", { class: "id" }, breakableWords);
  }
  if (ENDS_WITH_SEPARATOR.test(name)) {
    return [name, createElement("wbr")];
  }
  return name;
}

/**
 * Render a text, passing what a pattern captures through a function and keeping the rest as it is.
 * @param {string} text
 * @param {RegExp} pattern It must have exactly one capturing group.
 * @param {(captured: string) => Child} renderCaptured
 */
export function renderMatches(text, pattern, renderCaptured) {
  // `split` puts the captured parts at the odd indexes.
  const parts = text.split(pattern);
  return parts.map((part, index) => (index % 2 === 1 ? renderCaptured(part) : part));
}
