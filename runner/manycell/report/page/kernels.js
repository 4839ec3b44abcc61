// This module renders what CUDA kernels use of a GPU: the view #kernels, and a binary's table.
import { data } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";
import { formatNumber } from "./format.js";
import { renderCellLinks } from "./links.js";
import { renderCode, renderNote, renderSection, renderTitle } from "./parts.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Binary, KernelNote, KernelUsage } from "./data.js" */

/** Render the kernels that have changed since the last commit, and those that toolkits differ in. */
export function renderKernelsView() {
  const changes = data.kernel_notes.filter((note) => note.since !== "");
  const differences = data.kernel_notes.filter((note) => note.since === "");
  const omittedCount = data.kernel_note_count - data.kernel_notes.length;
  return [
    renderTitle("Kernels"),
    renderNote("A cell's page lists the registers, stack and shared memory of all its kernels."),
    renderSection("Changed since the last commit", renderKernelNotes(changes, "changed-kernels")),
    renderSection("Where toolkits differ", renderKernelNotes(differences, "differing-kernels")),
    omittedCount > 0 ? renderNote(`${formatNumber(omittedCount)} more are left out.`) : null,
  ];
}

/**
 * Render a table of kernels that differ, unless there are none.
 * @param {KernelNote[]} notes
 * @param {string} name
 */
function renderKernelNotes(notes, name) {
  if (notes.length === 0) {
    return null;
  }
  const headers = ["Kernel", "Target", "Difference", "Cells"].map((text) =>
    renderColumnHeader(text),
  );
  return renderTable(headers, notes, renderKernelNote, { name, pageSize: 50 });
}

/**
 * Render the row of a kernel that differs.
 * @param {KernelNote} note
 */
function renderKernelNote(note) {
  const text = note.since === "" ? note.text : `${note.text}, since ${note.since}`;
  return [
    renderRowHeader(renderCode(renderWrappable(note.name))),
    createElement("td", {}, `sm_${note.sm}`),
    createElement("td", {}, text),
    createElement("td", {}, renderCellLinks(note.cell_ids)),
  ];
}

/**
 * Render a table of what each kernel of a binary uses, unless it has none.
 * @param {Binary} binary
 */
export function renderKernelUsages(binary) {
  if (binary.kernels.length === 0) {
    return null;
  }
  const titles = ["Kernel", "Target", "Registers", "Stack bytes", "Shared bytes"];
  const headers = titles.map((text) => renderColumnHeader(text));
  const omittedCount = binary.kernel_count - binary.kernels.length;
  return [
    renderTable(headers, binary.kernels, renderKernelUsage, { name: "kernels", pageSize: 50 }),
    omittedCount > 0 ? renderNote(`results.json has ${formatNumber(omittedCount)} more.`) : null,
  ];
}

/**
 * Render the row of one kernel for one target.
 * @param {KernelUsage} kernel
 */
function renderKernelUsage(kernel) {
  const figures = [kernel.registers, kernel.stack_bytes, kernel.shared_bytes];
  return [
    renderRowHeader(renderCode(renderWrappable(kernel.name))),
    createElement("td", {}, `sm_${kernel.sm}`),
    figures.map((figure) => createElement("td", {}, formatNumber(figure))),
  ];
}
