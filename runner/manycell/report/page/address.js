// All the state of the page is in its address: #VIEW?NAME=VALUE.

/** @typedef {Record<string, string | number | undefined>} Settings */

export const currentView = () => location.hash.slice(1).split("?", 1)[0] || "problems";

const currentSettings = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

/** @param {string} name */
export const setting = (name) => currentSettings().get(name) ?? "";

/** @param {string} view @param {Settings} settings Those that are empty are left out. */
export function address(view, settings = {}) {
  const given = Object.entries(settings).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `#${view}?${query}` : `#${view}`;
}

/**
 * Puts what the view already shows into the address.
 * @param {Settings} changes
 * @param {boolean} isStep Whether Back undoes it.
 */
export function remember(changes, isStep = false) {
  const url = address(currentView(), { ...Object.fromEntries(currentSettings()), ...changes });
  if (isStep) history.pushState("seen", "", url);
  else history.replaceState("seen", "", url);
}

/** @param {(isNew: boolean) => void} draw A visit is new unless it comes from history. */
export function followAddress(draw) {
  const visit = () => {
    const isNew = history.state === null;
    history.replaceState("seen", "");
    draw(isNew);
  };
  addEventListener("popstate", visit);
  visit();
}
