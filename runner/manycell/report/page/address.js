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
  if (isStep) history.pushState(null, "", url);
  else history.replaceState(history.state, "", url);
}

const scrollers = () => [
  document.documentElement,
  ...Array.from(document.querySelectorAll(".frame")),
];

/** @param {() => void} draw Back and reload return to where the page and its tables were scrolled. */
export function followAddress(draw) {
  const keepPlace = () =>
    history.replaceState(
      scrollers().map((each) => [each.scrollLeft, each.scrollTop]),
      "",
    );
  const visit = () => {
    draw();
    for (const [n, each] of scrollers().entries()) {
      const [left, top] = history.state?.[n] ?? [0, 0];
      each.scrollTo(left, top);
    }
  };
  history.scrollRestoration = "manual";
  let timer = 0;
  // Browsers refuse to change an entry of history many times a second.
  const soon = () => {
    clearTimeout(timer);
    timer = setTimeout(keepPlace, 200);
  };
  addEventListener("scroll", soon, true);
  addEventListener("click", keepPlace, true);
  addEventListener("popstate", visit);
  visit();
}
