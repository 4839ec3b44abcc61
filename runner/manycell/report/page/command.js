// This module renders a shell command that the user can copy.
import { createElement } from "./dom.js";
import { renderBold, renderCode } from "./parts.js";

const COPY_FEEDBACK_MS = 3000;

/**
 * Render a labelled command with a button that copies it, or nothing if the command is empty.
 * @param {string} label
 * @param {string} command
 */
export function renderCommand(label, command) {
  if (!command) {
    return null;
  }
  const code = renderCode(command);
  const button = createElement("button", { "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    const isCopied = await selectAndCopy(code, command);
    button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => button.replaceChildren("Copy"), COPY_FEEDBACK_MS);
  });
  return createElement("div", { class: "command" }, renderBold(label), code, button);
}

/**
 * Select an element and copy its text to the clipboard. Return whether the browser allowed that.
 * @param {HTMLElement} element
 * @param {string} text
 */
async function selectAndCopy(element, text) {
  getSelection()?.selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served without TLS has no navigator.clipboard.
    return document.execCommand("copy");
  }
}
