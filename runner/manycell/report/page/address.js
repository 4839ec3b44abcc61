// The page keeps all of its state in its address, which has the form #VIEW?NAME=VALUE.
import { findFocusPlace, restoreFocus } from "./focus.js";

/** @typedef {Record<string, string | number | undefined>} AddressParameters */

const DEFAULT_VIEW = "problems";
const SAVE_SCROLL_DELAY_MS = 200;

/** Return the name of the view that the address selects. */
export function getCurrentView() {
  const [view] = location.hash.slice(1).split("?");
  return view || DEFAULT_VIEW;
}

/** Return the parameters that follow the view's name in the address. */
function getCurrentParameters() {
  const queryStart = location.hash.indexOf("?");
  const query = queryStart === -1 ? "" : location.hash.slice(queryStart);
  return new URLSearchParams(query);
}

/**
 * Return the value of a parameter of the address, or "" if it has none.
 * @param {string} name
 */
export function getParameter(name) {
  return getCurrentParameters().get(name) ?? "";
}

/**
 * Return the address of a view. Parameters whose value is empty are left out.
 * @param {string} view
 * @param {AddressParameters} parameters
 */
export function buildAddress(view, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) {
      query.append(name, String(value));
    }
  }
  const queryText = query.toString();
  return queryText ? `#${view}?${queryText}` : `#${view}`;
}

/**
 * Return the current address with some of its parameters changed.
 * @param {AddressParameters} changes
 */
function buildChangedAddress(changes) {
  const parameters = Object.fromEntries(getCurrentParameters());
  return buildAddress(getCurrentView(), { ...parameters, ...changes });
}

/**
 * Record a change of the view in the address, as a step that Back undoes. Nothing is redrawn.
 * @param {AddressParameters} changes
 */
export function pushParameters(changes) {
  savePlace();
  history.pushState(null, "", buildChangedAddress(changes));
}

/**
 * Record a change of the view in the address, without a step for Back. Nothing is redrawn.
 * @param {AddressParameters} changes
 */
export function replaceParameters(changes) {
  history.replaceState(history.state, "", buildChangedAddress(changes));
}

/** Return the elements that can scroll: the page itself, and the frame of each table. */
function findScrollingElements() {
  const tableFrames = Array.from(document.querySelectorAll(".frame"));
  return [document.documentElement, ...tableFrames];
}

/** Store the focus, and how far the page and its tables are scrolled, in the browser's history. */
function savePlace() {
  const elements = findScrollingElements();
  const positions = elements.map((element) => [element.scrollLeft, element.scrollTop]);
  history.replaceState({ positions, focus: findFocusPlace() }, "");
}

/** Put the focus back, and scroll the page and its tables to where they were or to their start. */
function restorePlace() {
  if (history.state?.focus) {
    restoreFocus(history.state.focus);
  }
  const positions = history.state?.positions ?? [];
  for (const [index, element] of findScrollingElements().entries()) {
    const [left, top] = positions[index] ?? [0, 0];
    element.scrollTo(left, top);
  }
}

/**
 * Draw the view now, and again whenever the user goes to another address.
 *
 * Back and reload return to where the page and its tables were scrolled, and to what had the focus.
 * @param {() => void} drawView
 */
export function followAddress(drawView) {
  let saveTimer = 0;

  /** Save once the user pauses. Browsers refuse to change the history many times a second. */
  function scheduleSave() {
    clearTimeout(saveTimer);
    saveTimer = setTimeout(savePlace, SAVE_SCROLL_DELAY_MS);
  }

  /** Draw the view of the current address, as the user last saw it. */
  function visitAddress() {
    drawView();
    restorePlace();
  }

  history.scrollRestoration = "manual";
  addEventListener("scroll", scheduleSave, { capture: true });
  addEventListener("click", savePlace, { capture: true });
  addEventListener("focusin", scheduleSave);
  addEventListener("popstate", visitAddress);
  visitAddress();
}
