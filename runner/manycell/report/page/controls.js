// Whatever a control changes goes into the address.
import { remember, setting } from "./address.js";
import { filled, h } from "./dom.js";
import { digits } from "./words.js";

/** @import { Child } from "./dom.js" */

/** @param {string} label @param {string} name @param {() => void} draw */
export function searchBox(label, name, draw) {
  const box = h("input", { type: "search", name, value: setting(name), autocomplete: "off" });
  let isTyping = false;
  box.addEventListener("input", () => {
    remember({ [name]: box.value }, !isTyping);
    isTyping = true;
    draw();
  });
  box.addEventListener("blur", () => {
    isTyping = false;
  });
  return h("label", {}, `${label} `, box);
}

/**
 * The value of a choice. The first is the default.
 * @param {string} name
 * @param {string[]} values
 */
export const chosen = (name, values) => values.find((each) => each === setting(name)) ?? values[0];

/** @param {string} label @param {string} name @param {string[]} values @param {() => void} draw */
export function choice(label, name, values, draw) {
  const options = values.map((value) => h("option", { value }, value));
  const menu = h("select", { name, autocomplete: "off" }, options);
  menu.value = chosen(name, values);
  menu.addEventListener("change", () => {
    remember({ [name]: menu.value }, true);
    draw();
  });
  return h("label", {}, `${label} `, menu);
}

/**
 * Draws a long list a part at a time, which keeps a large report quick. Gives the line that says so.
 * @template Item
 * @param {HTMLElement} holder
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 * @param {string} name What the items are, and the setting that holds their number.
 * @param {number} step
 */
export function inParts(holder, items, draw, name, step) {
  let shown = Math.max(Number.parseInt(setting(name), 10) || 0, step);
  filled(holder, items.slice(0, shown).map(draw));
  const count = h("span");
  const line = h("p", { class: "cut" }, count, h("button", { click: more }, `Show more ${name}`));
  function say() {
    count.textContent = `These are ${digits(shown)} of ${digits(items.length)}. `;
    line.hidden = shown >= items.length;
  }
  function more() {
    const added = items.slice(shown, shown * 2).map(draw);
    shown *= 2;
    filled(holder, added);
    remember({ [name]: shown });
    say();
    added[0].tabIndex = -1;
    added[0].focus();
  }
  say();
  return shown < items.length && line;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 * @param {string} name
 * @param {number} step
 */
export function listed(items, draw, name, step = 50) {
  const holder = h("ul", { class: "list" });
  const rest = inParts(holder, items, (item) => h("li", {}, draw(item)), name, step);
  return items.length > 0 && [holder, rest];
}

/** @param {string} label @param {string} text */
export function command(label, text) {
  const code = h("code", {}, text);
  const button = h("button", { "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(code);
    // A page that is served without TLS has no navigator.clipboard.
    const isCopied = await Promise.resolve()
      .then(() => navigator.clipboard.writeText(text))
      .then(
        () => true,
        () => document.execCommand("copy"),
      );
    button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => button.replaceChildren("Copy"), 3000);
  });
  return text && h("div", { class: "command" }, h("b", {}, label), code, button);
}
