// This module renders the view #tests: a table with a row for each test and a column for each cell.
import { getParameter } from "./address.js";
import { groupBy, moveToFront, removeDuplicates } from "./arrays.js";
import { renderBadge, renderLegend } from "./badges.js";
import { getSelectedOption, renderMenu, renderSearchBox } from "./controls.js";
import { data, getTest } from "./data.js";
import { createElement, replaceContent } from "./dom.js";
import { formatCount, formatNumber, truncate } from "./format.js";
import { putFailedCellsFirst } from "./grid.js";
import {
  buildTestAddress,
  renderCellLink,
  renderCellLinks,
  renderLink,
  renderTestLink,
} from "./links.js";
import {
  formatTestMarks,
  getOutcomeName,
  groupCellsByOutcome,
  hasDifferingLetters,
  hasFailureLetter,
  hasRunNoTests,
  hasSkippedLetter,
  renderOutcomeBadge,
  renderOutcomeSquare,
} from "./outcomes.js";
import { renderNote, renderParagraph, renderTitle, renderUnbroken } from "./parts.js";
import { selectCells } from "./selectors.js";
import { renderColumnHeader, renderRowHeader, renderTable } from "./table.js";

/** @import { Cell } from "./data.js" */
/** @import { OutcomeGroup } from "./outcomes.js" */

/**
 * A test, with its outcome letter in each of the table's cells that have run any test.
 * @typedef {{testIndex: number, letters: string}} TestRow
 */

const MAX_OUTCOME_GROUPS_PER_ROW = 4;
const MAX_REASON_LENGTH = 160;

/**
 * The options of the menu "Show", each with the condition that a row must meet.
 * @type {Record<string, (row: TestRow) => boolean>}
 */
const TEST_FILTERS = {
  "all tests": () => true,
  failing: (row) => hasFailureLetter(row.letters),
  flaky: (row) => row.testIndex in data.flaky,
  "skipped or not run": (row) => hasSkippedLetter(row.letters),
  "differing between cells": (row) => hasDifferingLetters(row.letters),
};

/** Render the table of tests, with the controls that filter it. */
export function renderTestsView() {
  const countLine = createElement("p", { role: "status" });
  const container = createElement("div");

  /** Draw the table of the cells and tests that the controls select. */
  function drawTable() {
    const cells = putFailedCellsFirst(selectCells(getParameter("cells")));
    const rows = selectTestRows(cells);
    const testCount = `${formatNumber(rows.length)} of ${formatCount(data.tests.length, "test")}`;
    countLine.textContent = `${testCount}, in ${formatCount(cells.length, "cell")}`;
    replaceContent(container, renderIdleCellNotes(cells), renderTestTable(rows, cells));
  }

  drawTable();
  const controls = createElement("div", { class: "controls" }, [
    renderSearchBox("Search", "q", drawTable),
    renderMenu("Show", "show", Object.keys(TEST_FILTERS), drawTable),
    renderSearchBox("Cells", "cells", drawTable),
  ]);
  return [renderTitle("Tests"), controls, countLine, container];
}

/**
 * Return a row for each test that the box "Search" and the menu "Show" select, failures first.
 * @param {Cell[]} cells
 */
function selectTestRows(cells) {
  if (cells.length === 0) {
    return [];
  }
  const searchWords = getParameter("q").toLowerCase().split(/\s+/);
  const filterName = getSelectedOption("show", Object.keys(TEST_FILTERS));
  const passesFilter = TEST_FILTERS[filterName];

  // A cell that ran nothing would make every test one that has not run.
  const activeCells = cells.filter((cell) => !hasRunNoTests(cell));
  const rows = [];
  for (const [testIndex, [suite, id]] of data.tests.entries()) {
    const searchedText = `${suite} ${id}`.toLowerCase();
    if (searchWords.every((word) => searchedText.includes(word))) {
      const letters = activeCells.map((cell) => cell.outcomes[testIndex]).join("");
      rows.push({ testIndex, letters });
    }
  }
  return moveToFront(rows.filter(passesFilter), (row) => hasFailureLetter(row.letters));
}

/**
 * Render a note for each reason why no test ran in some of the cells.
 * @param {Cell[]} cells
 */
function renderIdleCellNotes(cells) {
  const idleCells = cells.filter(hasRunNoTests);
  const cellsByReason = groupBy(idleCells, (cell) => cell.reason ?? cell.status);
  const notes = [];
  for (const [reason, groupCells] of cellsByReason) {
    const cellIds = groupCells.map((cell) => cell.id);
    notes.push(renderNote("No test ran in ", renderCellLinks(cellIds), `: ${reason}`));
  }
  return notes;
}

/**
 * Render the table and its legend, or nothing if it has no rows.
 * @param {TestRow[]} rows
 * @param {Cell[]} cells
 */
function renderTestTable(rows, cells) {
  if (rows.length === 0) {
    return null;
  }
  const headers = [
    renderColumnHeader("Test"),
    renderColumnHeader("Results"),
    cells.map((cell) => renderColumnHeader(renderCellLink(cell.id), "upright")),
  ];
  const table = renderTable(headers, rows, (row) => renderTestRow(row.testIndex, cells), {
    name: "tests",
  });
  const usedLetters = cells.flatMap((cell) => removeDuplicates(cell.outcomes));
  return [table, renderLegend(usedLetters.map(getOutcomeName))];
}

/**
 * Render a test's row: its name, its outcomes in words, and a square for each cell.
 * @param {number} testIndex
 * @param {Cell[]} cells
 */
function renderTestRow(testIndex, cells) {
  const words = createElement("td", { class: "words" }, renderOutcomesInWords(testIndex, cells));
  const squares = cells.map((cell) =>
    renderOutcomeSquare(
      cell.outcomes[testIndex],
      cell.id,
      formatTestMarks(cell, testIndex),
      buildTestAddress(testIndex, cell.id),
    ),
  );
  return [renderTestRowHeader(testIndex), words, squares];
}

/**
 * Render a test's name, with its suite unless that is the report's first, and whether it is flaky.
 * @param {number} testIndex
 */
function renderTestRowHeader(testIndex) {
  const { suite } = getTest(testIndex);
  const isInFirstSuite = suite === getTest(0).suite;
  const isFlaky = testIndex in data.flaky;
  return renderRowHeader(
    renderTestLink(testIndex),
    !isInFirstSuite && createElement("span", { class: "dim" }, ` (${suite})`),
    isFlaky && [" ", renderBadge("flaky")],
  );
}

/**
 * Render a line for each of a test's worst outcomes, and a link to the others.
 * @param {number} testIndex
 * @param {Cell[]} cells
 */
function renderOutcomesInWords(testIndex, cells) {
  const activeCells = cells.filter((cell) => !hasRunNoTests(cell));
  const groups = groupCellsByOutcome(activeCells, testIndex);
  const idleCells = cells.filter(hasRunNoTests);
  if (idleCells.length > 0) {
    // The reasons of these cells are given once, above the table.
    groups.push({ outcome: "not_run", reason: "", marks: "", cells: idleCells });
  }

  const lines = groups.slice(0, MAX_OUTCOME_GROUPS_PER_ROW).map(renderOutcomeLine);
  const omittedCount = groups.length - lines.length;
  if (omittedCount === 0) {
    return lines;
  }
  const linkText = `See ${formatCount(omittedCount, "more result")}`;
  return [lines, renderLink(buildTestAddress(testIndex), linkText)];
}

/**
 * Render one outcome as a line such as "skipped in 3 cells: there is no GPU".
 * @param {OutcomeGroup} group
 */
function renderOutcomeLine(group) {
  const { reason, cells } = group;
  const cellWords =
    cells.length > 1 ? formatCount(cells.length, "cell") : renderUnbroken(cells[0].id);
  const reasonWords = reason && `: ${truncate(reason, MAX_REASON_LENGTH)}`;
  return renderParagraph(renderOutcomeBadge(group), " in ", cellWords, reasonWords);
}
