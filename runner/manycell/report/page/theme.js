// This module switches between the light and the dark theme, and remembers the user's choice.
//
// Some CI servers forbid storage in the pages that they show, so each use of it may throw.
import { createElement } from "./dom.js";

const THEME_STORAGE_KEY = "manycell-theme";

/** Return the theme that the user has chosen, or null if none is stored. */
function loadTheme() {
  try {
    return localStorage.getItem(THEME_STORAGE_KEY);
  } catch {
    return null;
  }
}

/**
 * Store the user's choice of a theme.
 * @param {string} theme
 */
function saveTheme(theme) {
  try {
    localStorage.setItem(THEME_STORAGE_KEY, theme);
  } catch {
    // The choice then lasts until the page is reloaded.
  }
}

/** Apply the preferred theme, and return a button that toggles it. */
export function setUpThemeButton() {
  const button = createElement("button");
  const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");

  /**
   * Switch the page to a theme, and make the button offer the other one.
   * @param {boolean} isDark
   */
  function applyTheme(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    button.textContent = isDark ? "Light theme" : "Dark theme";
  }

  /** Apply the stored theme, or the system's if none is stored. */
  function applyPreferredTheme() {
    const storedTheme = loadTheme();
    applyTheme(storedTheme ? storedTheme === "dark" : systemPrefersDark.matches);
  }

  /** Switch to the other theme, and store that choice. */
  function toggleTheme() {
    const isDark = !document.documentElement.classList.contains("dark");
    saveTheme(isDark ? "dark" : "light");
    applyTheme(isDark);
  }

  systemPrefersDark.addEventListener("change", applyPreferredTheme);
  button.addEventListener("click", toggleTheme);
  applyPreferredTheme();
  return button;
}
