import { h } from "./dom.js";

const THEME_KEY = "manycell-theme";

/** @param {string} [theme] To store. Some CI servers show artifacts with storage forbidden. */
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem(THEME_KEY, theme);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null;
  }
}

export function themeButton() {
  const button = h("button");
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  function show(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    button.textContent = isDark ? "Light theme" : "Dark theme";
  }
  const follow = () => show(storedTheme() ? storedTheme() === "dark" : system.matches);
  system.addEventListener("change", follow);
  button.addEventListener("click", () => {
    const isDark = !document.documentElement.classList.contains("dark");
    storedTheme(isDark ? "dark" : "light");
    show(isDark);
  });
  follow();
  return button;
}
