// This module renders the view #cell?id=ID, which shows everything about one cell.
import { buildAddress, getParameter } from "./address.js";
import { renderBadge } from "./badges.js";
import {
  renderEarlierResultNote,
  renderTimeColumns,
  renderTimeHeaders,
  renderWaitingNote,
} from "./cells.js";
import { renderCommand } from "./command.js";
import { cellsById, data } from "./data.js";
import { createElement, joinChildren, renderWrappable } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { renderKernelUsages } from "./kernels.js";
import { encodePath, renderLink, renderLogLink, renderNotFound } from "./links.js";
import { appendMarks, formatCellMarks, formatMarks } from "./marks.js";
import { renderProblemSummary } from "./overview.js";
import { renderPagedList } from "./paging.js";
import {
  renderDefinitionList,
  renderFoldable,
  renderNote,
  renderParagraph,
  renderSection,
  renderTitle,
} from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Binary, Cell, Stage } from "./data.js" */

/** Render the cell that the address names. */
export function renderCellView() {
  const cell = cellsById.get(getParameter("id"));
  if (!cell) {
    return renderNotFound("cell");
  }
  return [
    renderTitle(
      renderBadge(cell.status, appendMarks(cell.status, formatCellMarks(cell))),
      ` ${cell.id}`,
    ),
    renderParagraph(renderWrappable(cell.reason ?? "")),
    renderEarlierResultNote(cell),
    renderTestAndWarningLinks(cell),
    renderCommand("Rerun", cell.rerun),
    renderSection("Problems", renderCellProblems(cell)),
    renderSection("Stages and their logs", renderStageTable(cell)),
    renderSection("Kept files", renderKeptFiles(cell)),
    renderSection("Left out of its copy", renderLeftOutFiles(cell)),
    renderSection("Axes", renderDefinitionList(cell.axes)),
    renderSection("Toolchain", renderToolchain(cell)),
    renderSection("Facts", renderDefinitionList(cell.facts)),
    renderSection("Binaries", renderBinaries(cell)),
  ];
}

/**
 * Render the links to a cell's tests and to its compiler warnings, as far as it has any.
 * @param {Cell} cell
 */
function renderTestAndWarningLinks(cell) {
  const links = [];
  if (cell.counts) {
    const href = buildAddress("tests", { cells: cell.id });
    links.push(renderLink(href, `Tests: ${cell.counts}`));
  }
  const warnedLines = data.warnings.filter((line) => line.cells.includes(cell.id));
  if (warnedLines.length > 0) {
    const href = buildAddress("warnings", { cell: cell.id });
    links.push(renderLink(href, `Warnings on ${formatCount(warnedLines.length, "line")}`));
  }
  return renderParagraph(joinChildren(links, " · "));
}

/**
 * Render a line for each problem that a cell has.
 * @param {Cell} cell
 */
function renderCellProblems(cell) {
  const problems = data.problems.filter((problem) => problem.cells.includes(cell.id));
  return renderPagedList(problems, renderProblemSummary, { name: "problems", pageSize: 20 });
}

/**
 * Render the table of a cell's stages, or nothing if no stage has run.
 * @param {Cell} cell
 */
function renderStageTable(cell) {
  if (cell.stages.length === 0) {
    return null;
  }
  const headers = [
    renderColumnHeader("Stage"),
    renderColumnHeader("Status"),
    renderTimeHeaders(),
    renderColumnHeader("Note"),
  ];
  const table = renderTable(headers, cell.stages, (stage) => renderStageRow(cell, stage), {
    name: "stages",
  });
  return [table, renderWaitingNote()];
}

/**
 * Render a stage's row in the table of stages.
 * @param {Cell} cell
 * @param {Stage} stage
 */
function renderStageRow(cell, stage) {
  const logLink = renderLogLink(cell.id, stage.name, stage.name);
  const cached = cell.cached && stage.name.startsWith("test:");
  const marks = formatMarks(
    { earlier: null, cached },
    cell.allow_failure && stage.status === "failed",
  );
  const messageClass = stage.message ? "words" : "";
  return [
    renderRowHeader(logLink ?? stage.name),
    createElement("td", {}, renderBadge(stage.status, appendMarks(stage.status, marks))),
    renderTimeColumns([stage]),
    createElement("td", { class: messageClass }, renderWrappable(stage.message)),
  ];
}

/**
 * Render a link to each file that a cell's suites have kept.
 * @param {Cell} cell
 */
function renderKeptFiles(cell) {
  return renderPagedList(cell.files, (name) => renderKeptFile(cell, name), { name: "files" });
}

/**
 * Render a link to one kept file, which lies in the cell's folder beside the page.
 * @param {Cell} cell
 * @param {string} name
 */
function renderKeptFile(cell, name) {
  const href = `cells/${encodeURIComponent(cell.id)}/files/${encodePath(name)}`;
  return renderParagraph(renderLink(href, name));
}

/**
 * Render the names of the files that a cell's copy of the project did not have, if there are any.
 * @param {Cell} cell
 */
function renderLeftOutFiles(cell) {
  if (cell.left_out.length === 0) {
    return null;
  }
  return [
    renderParagraph(cell.left_out.join(", ")),
    renderNote("If a test needs one of these, name it in the setting build: include."),
  ];
}

/**
 * Render the tools and flags with which a cell was built, and where it ran.
 * @param {Cell} cell
 */
function renderToolchain(cell) {
  const { tools, flags, runtime, machine, worker } = cell;
  return renderDefinitionList({ ...tools, flags, runtime, machine, worker });
}

/**
 * Render the list of the binaries that a cell has built.
 * @param {Cell} cell
 */
function renderBinaries(cell) {
  return renderPagedList(cell.binaries, renderBinary, { name: "binaries", pageSize: 20 });
}

/**
 * Render a binary's name and format, with its details folded away.
 * @param {Binary} binary
 */
function renderBinary(binary) {
  const exportedNames = [...binary.exports];
  const omittedCount = binary.export_count - binary.exports.length;
  if (omittedCount > 0) {
    exportedNames.push(`and ${formatNumber(omittedCount)} more`);
  }
  const details = renderDefinitionList({
    soname: binary.soname,
    version: binary.version,
    "needs at least": binary.minimum_os,
    dependencies: binary.dependencies,
    "sm targets": binary.sm_targets,
    exports: exportedNames,
  });
  const { name, bits, arch, format, kind } = binary;
  const summary = `${name}: ${bits}-bit ${arch} ${format} ${kind}`;
  return renderFoldable(summary, [details, renderKernelUsages(binary)]);
}
