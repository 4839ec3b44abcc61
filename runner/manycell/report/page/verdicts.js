// This module renders the view #comparison, which has what `manycell compare` has found.
import { renderBadge } from "./badges.js";
import { data } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { renderLink } from "./links.js";
import { renderPagedList } from "./paging.js";
import { renderNote, renderSection, renderTitle } from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { VerdictRow } from "./data.js" */

const VERDICT_HEADINGS = ["Benchmark", "Cell", "Verdict", "Ratio", "Interval", "By"];

/** Render the table of the verdicts, and the errors and the notes. */
export function renderVerdictsView() {
  if (!data.comparison) {
    return renderNote("This report has no comparison.");
  }
  const { conclusion, rows, problems, notes } = data.comparison;
  const headers = VERDICT_HEADINGS.map((heading) => renderColumnHeader(heading));
  return [
    renderTitle(conclusion),
    renderSection("Errors", renderPagedList(problems, renderWrappable, { name: "errors" })),
    rows.length > 0 && renderTable(headers, rows, renderVerdictRow, { name: "verdicts" }),
    renderSection("Notes", renderPagedList(notes, renderWrappable, { name: "notes" })),
  ];
}

/** Render a link to the verdicts for the first screen, if the report has any. */
export function renderVerdictsHint() {
  const link = data.comparison && renderLink("#comparison", data.comparison.conclusion);
  return renderSection("Comparison", link);
}

/**
 * Render the verdict on one benchmark in one cell.
 * @param {VerdictRow} row
 */
function renderVerdictRow([cellId, verdict, ratio, interval, basis, benchmark, details]) {
  const detailLines = details.map((line) => renderNote(renderWrappable(line)));
  const columns = [renderWrappable(cellId), renderBadge(verdict), ratio, interval, basis];
  return [
    renderRowHeader(renderWrappable(benchmark), detailLines),
    columns.map((content) => createElement("td", {}, content)),
  ];
}
