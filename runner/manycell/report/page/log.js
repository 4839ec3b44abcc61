// A stage's log, at its first error.
import { remember, setting } from "./address.js";
import { cellsById, data } from "./data.js";
import { h, refill, wrappable } from "./dom.js";
import { aside, badge, cellLink, notFound, numbered, title } from "./parts.js";
import { digits, plural } from "./words.js";

/** @import { LogPart } from "./data.js" */

/** @param {HTMLElement} holder @param {LogPart} part */
function showLog(holder, [first, lines, error, total]) {
  const range = `Lines ${digits(first)} to ${digits(first + lines.length - 1)} of ${digits(total)}`;
  const text = numbered(lines, first, error);
  refill(holder, aside(lines.length < total ? range : `All ${plural(total, "line")}`), text);
  // By then the view is in the page, and has a size.
  queueMicrotask(() => {
    text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 3;
  });
}

export function logView() {
  const id = setting("cell");
  const stage = cellsById.get(id)?.stages.find((each) => each.name === setting("stage"));
  if (!stage?.log) return notFound("log");
  const file = `./${stage.log.split("/").map(encodeURIComponent).join("/")}`;
  const part = new Map(Object.entries(data.logs)).get(stage.log);
  const holder = h("div", { class: "log" });
  const note = h("span", { role: "status" });
  const button = h("button", { click: fetchWhole }, "Show the whole log");
  async function fetchWhole() {
    if (part) remember({ whole: 1 });
    const answer = await fetch(file).catch(() => null);
    if (!answer?.ok) return refill(note, " The file is not beside this page.");
    const lines = (await answer.text()).replace(/\n+$/, "").split(/\r?\n/);
    showLog(holder, [1, lines, part?.[2] ?? 0, lines.length]);
    holder.querySelector("pre")?.focus({ preventScroll: true });
    button.remove();
  }
  // Browsers let no page read another file from the disk.
  const canFetch = location.protocol !== "file:";
  if (part) showLog(holder, part);
  else if (!canFetch)
    refill(holder, aside("The page holds only the logs of failed stages. Open the file."));
  if (canFetch && (!part || setting("whole"))) fetchWhole();
  return [
    title(badge(stage.status), ` ${stage.name} in `, cellLink(id)),
    h(
      "p",
      {},
      canFetch && part && part[1].length < part[3] && [button, " "],
      "The file: ",
      h("a", { href: file }, wrappable(stage.log)),
      note,
    ),
    holder,
  ];
}
