// The table of tests by cells.
import { setting } from "./address.js";
import { choice, chosen, searchBox } from "./controls.js";
import { cellsById, data } from "./data.js";
import { h, refill } from "./dom.js";
import { isBroken } from "./grid.js";
import { grouped, leading } from "./lists.js";
import { outcomeOf, outcomeSquare, ranNothing, verdicts } from "./outcomes.js";
import {
  aside,
  badge,
  cellLink,
  cellLinks,
  column,
  legend,
  rowHead,
  table,
  testAddress,
  testLink,
  title,
} from "./parts.js";
import { clipped, digits, plural } from "./words.js";

/** @import { Cell } from "./data.js" */

const MOST_VERDICTS = 4;
/** @type {Record<string, (letters: string, test: number) => boolean>} */
const FILTERS = {
  "all tests": () => true,
  failing: (letters) => /[fect]/.test(letters),
  flaky: (_, test) => test in data.flaky,
  "skipped or not run": (letters) => /[sxn ]/.test(letters),
  "differing between cells": (letters) => new Set(letters.replace(/ /g, "")).size > 1,
};

/** @param {Cell[]} cells @param {number} test */
function inWords(cells, test) {
  const all = verdicts(
    cells.filter((cell) => !ranNothing(cell)),
    test,
  );
  const idle = cells.filter(ranNothing);
  // The reasons of these cells stand once, above the table.
  if (idle.length) all.push({ outcome: "not_run", reason: "", cells: idle });
  const lines = all.slice(0, MOST_VERDICTS).map(({ outcome, reason, cells: own }) => {
    const where =
      own.length > 1 ? plural(own.length, "cell") : h("span", { class: "id" }, own[0].id);
    return h("p", {}, badge(outcome), " in ", where, reason && `: ${clipped(reason, 160)}`);
  });
  const left = all.length - lines.length;
  return [
    lines,
    left > 0 && h("a", { href: testAddress(test) }, `See ${plural(left, "more result")}`),
  ];
}

/** @param {Cell[]} cells @param {number} test */
const testRow = (cells, test) => [
  rowHead(
    testLink(test),
    data.tests[test][0] !== data.tests[0][0] &&
      h("span", { class: "dim" }, ` (${data.tests[test][0]})`),
    test in data.flaky && [" ", badge("flaky")],
  ),
  h("td", { class: "words" }, inWords(cells, test)),
  cells.map((cell) => outcomeSquare(cell.outcomes[test], cell.id, testAddress(test, cell.id))),
];

function chosenCells() {
  const text = setting("cells").trim();
  const exact = cellsById.get(text);
  /** @param {Cell} cell */
  const fits = (cell) => cell.id.toLowerCase().includes(text.toLowerCase());
  return exact ? [exact] : leading(data.cells.filter(fits), isBroken);
}

/** @param {Cell[]} cells */
function chosenTests(cells) {
  const words = setting("q").toLowerCase().split(/\s+/);
  const passes = FILTERS[chosen("show", Object.keys(FILTERS))];
  const rows = [...data.tests.keys()]
    .filter((test) =>
      words.every((word) => data.tests[test].join(" ").toLowerCase().includes(word)),
    )
    .map((test) => ({ test, letters: cells.map((cell) => cell.outcomes[test]).join("") }))
    .filter(({ test, letters }) => letters && passes(letters, test));
  return leading(rows, ({ test, letters }) => FILTERS.failing(letters, test));
}

/** @param {Cell[]} cells */
function idleCells(cells) {
  const groups = grouped(cells.filter(ranNothing), (cell) => cell.reason ?? cell.label);
  return [...groups].map(([why, own]) =>
    aside("No test ran in ", cellLinks(own.map((cell) => cell.id)), `: ${why}`),
  );
}

export function testsView() {
  const count = h("p", { role: "status" });
  const holder = h("div");
  function draw() {
    const cells = chosenCells();
    const rows = chosenTests(cells);
    const head = [
      column("Test"),
      column("Results"),
      cells.map((cell) => column(cellLink(cell.id), "upright")),
    ];
    const letters = new Set(cells.flatMap((cell) => [...new Set(cell.outcomes)]));
    count.textContent = `${digits(rows.length)} of ${plural(data.tests.length, "test")}, in ${plural(cells.length, "cell")}`;
    const shown = table("tests", head, rows, ({ test }) => testRow(cells, test));
    refill(
      holder,
      idleCells(cells),
      rows.length > 0 && [shown, legend([...letters].map(outcomeOf))],
    );
  }
  draw();
  const controls = [
    searchBox("Search", "q", draw),
    choice("Show", "show", Object.keys(FILTERS), draw),
    searchBox("Cells", "cells", draw),
  ];
  return [title("Tests"), h("div", { class: "controls" }, controls), count, holder];
}
