// This module names the element that has the keyboard's focus, so that a redrawn view can find it.

/**
 * An element of a view: what it looks like, and how many such elements come before it.
 * @typedef {{signature: string, position: number}} FocusPlace
 */

const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

/**
 * Return a text that is the same for an element each time that its view is drawn.
 * @param {Element} element
 */
function computeSignature(element) {
  const attributes = ["href", "name", "class"].map((name) => element.getAttribute(name));
  return JSON.stringify([element.tagName, ...attributes]);
}

/**
 * Return the elements that can take the focus and have a signature.
 * @param {string} signature
 */
function listLookalikes(signature) {
  const elements = Array.from(document.querySelectorAll(FOCUSABLE));
  return elements.filter((element) => computeSignature(element) === signature);
}

/**
 * Return the place of the focused element, or null if nothing has the focus.
 * @returns {FocusPlace | null}
 */
export function findFocusPlace() {
  const element = document.activeElement;
  if (!element?.matches(FOCUSABLE)) {
    return null;
  }
  const signature = computeSignature(element);
  return { signature, position: listLookalikes(signature).indexOf(element) };
}

/**
 * Move the focus to a place, if the view still has it.
 * @param {FocusPlace} place
 */
export function restoreFocus({ signature, position }) {
  const element = listLookalikes(signature)[position];
  if (element instanceof HTMLElement) {
    element.focus({ preventScroll: true });
  }
}
