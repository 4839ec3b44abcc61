import { setting } from "./address.js";
import { choice, listed } from "./controls.js";
import { data } from "./data.js";
import { h, refill, wrappable } from "./dom.js";
import { aside, cellLinks, source, title } from "./parts.js";
import { digits } from "./words.js";

/** @import { WarnedLine } from "./data.js" */

/** @param {WarnedLine} line */
export const warningWords = ({ location, warnings }) =>
  warnings.map(({ message, flag }) =>
    h(
      "p",
      {},
      h("code", {}, wrappable(location)),
      `: ${message} `,
      h("span", { class: "id dim" }, flag),
    ),
  );

/** @param {WarnedLine} line */
const warningEntry = (line) => [
  warningWords(line),
  !line.everywhere &&
    aside("Only in ", cellLinks(line.cells), line.where && `: where ${line.where}`),
  !line.everywhere && source(line.location),
];

export function warningsView() {
  const holder = h("div");
  const ids = data.cells.map((cell) => cell.id);
  function draw() {
    const id = setting("cell");
    const lines = data.warnings.filter((line) => !ids.includes(id) || line.cells.includes(id));
    const telling = listed(
      lines.filter((line) => !line.everywhere),
      warningEntry,
      "warnings",
      20,
    );
    const common = listed(
      lines.filter((line) => line.everywhere),
      warningEntry,
      "others",
    );
    refill(
      holder,
      telling && [h("h3", {}, "In only some cells"), telling],
      common && [h("h3", {}, "In every cell that was built"), common],
      lines.length === 0 && aside("No warning is recorded."),
    );
  }
  draw();
  const cut = data.cells.filter((cell) => cell.more_warnings).map((cell) => cell.id);
  const left = data.warning_count - data.warnings.length;
  return [
    title("Compiler warnings"),
    h("div", { class: "controls" }, choice("Cell", "cell", ["all cells", ...ids], draw)),
    cut.length > 0 &&
      aside("There may be more in ", cellLinks(cut), ", whose list or log is cut short."),
    left > 0 && aside(`results.json has those of ${digits(left)} more lines.`),
    holder,
  ];
}
