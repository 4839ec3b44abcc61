"use strict";
// Small pieces. Every text enters the page as a text node, and so stays text.
const data = JSON.parse(document.getElementById("data").textContent);
const SIGNS = {
  passed: "✓", failed: "✗", error: "!", crashed: "↯", timeout: "T", flaky: "≈", skipped: "–",
  xfailed: "x", not_run: "·", partial: "◐", built: "▢", interrupted: "‖", missing: "?",
};

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const badge = (kind, label = kind) => h("span", { class: `badge ${kind}` }, `${SIGNS[kind] || ""} ${label}`);
const some = (names, most) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
const scroll = (label, table) => h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, table);
const pairs = (entries) =>
  h("table", {}, entries.map(([name, value]) => h("tr", {}, h("th", { scope: "row" }, name), h("td", {}, String(value)))));
const logLink = (path) => path && h("a", { href: "./" + path.split("/").map(encodeURIComponent).join("/") }, "log");

function duration(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : seconds >= 1e-6 ? [1e6, "µs"] : [1e9, "ns"];
  return seconds ? `${Number((seconds * scale).toPrecision(3))} ${unit}` : "0 s";
}

function bars(rows) {
  const longest = Math.max(...rows.map((row) => row.value)) || 1;
  return h("table", { class: "bars" }, rows.map((row) => h("tr", {},
    h("th", { scope: "row" }, row.name),
    h("td", {}, h("div", { class: "bar", style: `width:${(100 * row.value) / longest}%` })),
    h("td", {}, row.note))));
}

// A long list is drawn a part at a time; that is what keeps a large report quick.
function paged(holder, items, draw, step) {
  let shown = 0;
  const more = h("button", { onclick: () => next() });
  function next() {
    holder.append(...items.slice(shown, (shown += step)).map(draw));
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown >= items.length;
  }
  next();
  return h("p", {}, more);
}

function list(items, draw, step = 50) {
  const holder = h("div");
  return [holder, paged(holder, items, draw, step)];
}

function folded(title, body) {
  const element = h("details", {}, h("summary", {}, title));
  element.fill = () => element.children.length > 1 || element.append(h("div", {}, body()));
  element.addEventListener("toggle", element.fill);
  return element;
}

function reveal(element) {
  element.fill();
  element.open = true;
  element.firstChild.focus();
  element.scrollIntoView({ block: "start" });
}

function opener(attributes, action, ...children) {
  return h("a", { href: "#", ...attributes, onclick: (event) => { event.preventDefault(); action(); } }, children);
}
