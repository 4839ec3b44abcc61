// This module renders the headings, notes and blocks of text that several views show.
import { findSnippet } from "./data.js";
import { createElement, renderWrappable } from "./dom.js";

/** @import { Child, Children } from "./dom.js" */

/**
 * Render the title of a view. It can take the focus, so that a screen reader announces the view.
 * @param {Children} children
 */
export function renderTitle(...children) {
  return createElement("h2", { tabindex: -1 }, children);
}

/**
 * Render a heading and its content, or nothing if there is no content.
 * @param {Child} heading
 * @param {Child} content
 */
export function renderSection(heading, content) {
  if (!content) {
    return null;
  }
  return [createElement("h3", {}, heading), content];
}

/**
 * Render a paragraph.
 * @param {Children} children
 */
export function renderParagraph(...children) {
  return createElement("p", {}, children);
}

/**
 * Render a paragraph of less important text, in a dim colour.
 * @param {Children} children
 */
export function renderNote(...children) {
  return createElement("p", { class: "dim" }, children);
}

/**
 * Render words in bold.
 * @param {Child} child
 */
export function renderBold(child) {
  return createElement("b", {}, child);
}

/**
 * Render words in the font for code.
 * @param {Child} child
 */
export function renderCode(child) {
  return createElement("code", {}, child);
}

/**
 * Render a name or a short phrase that should stay together on one line.
 * @param {string} text
 */
export function renderUnbroken(text) {
  return createElement("span", { class: "id" }, text);
}

/**
 * Render content that is folded away until the user clicks its summary.
 * @param {string} summary
 * @param {Child} content
 */
export function renderFoldable(summary, content) {
  return createElement("details", {}, createElement("summary", {}, summary), content);
}

/**
 * Render a program's output as a block that the keyboard can scroll, or nothing if it is empty.
 * @param {string} text
 */
export function renderOutput(text) {
  if (!text) {
    return null;
  }
  return createElement("pre", { tabindex: 0 }, text);
}

/**
 * Render lines of a file with their numbers, and highlight one of them.
 * @param {string[]} lines
 * @param {number} firstLineNumber
 * @param {number} markedLineNumber
 */
export function renderNumberedLines(lines, firstLineNumber, markedLineNumber) {
  const lineElements = lines.map((line, index) => {
    const lineNumber = firstLineNumber + index;
    const tag = lineNumber === markedLineNumber ? "mark" : "span";
    return createElement(tag, { "data-line": lineNumber }, `${line}\n`);
  });
  return createElement("pre", { class: "numbered", tabindex: 0 }, renderCode(lineElements));
}

/**
 * Render a location in the source code, with the lines around it if the report has them.
 * @param {string} fileAndLine Such as "pack.c:8". For "", nothing is rendered.
 * @param {number?} earlier The earlier run whose code is meant, or null for this run.
 */
export function renderSourceSnippet(fileAndLine, earlier = null) {
  if (!fileAndLine) {
    return null;
  }
  const caption = createElement("figcaption", {}, renderCode(renderWrappable(fileAndLine)));
  const figure = createElement("figure", {}, caption);
  const snippet = findSnippet(fileAndLine, earlier);
  if (snippet) {
    const lineNumber = Number(fileAndLine.split(":").pop());
    figure.append(renderNumberedLines(snippet.lines, snippet.first, lineNumber));
  }
  return figure;
}

/**
 * Render names and their values. Empty values are left out, and nothing is rendered if all are.
 * @param {Record<string, unknown>} valuesByName
 */
export function renderDefinitionList(valuesByName) {
  const rows = [];
  for (const [name, value] of Object.entries(valuesByName)) {
    const text = Array.isArray(value) ? value.join(" ") : String(value ?? "");
    if (text) {
      rows.push([createElement("dt", {}, name), createElement("dd", {}, renderWrappable(text))]);
    }
  }
  if (rows.length === 0) {
    return null;
  }
  return createElement("dl", {}, rows);
}
