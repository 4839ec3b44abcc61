// This module says which cells have no figure for a benchmark, and why.
import { groupBy, removeDuplicates } from "./arrays.js";
import { data, findTestIndex } from "./data.js";
import { renderWrappable } from "./dom.js";
import { formatStatus, truncate } from "./format.js";
import { renderCellLinks } from "./links.js";
import { explainOutcome, getOutcomeName, NO_RECORD } from "./outcomes.js";
import { renderPagedList } from "./paging.js";
import { renderBold, renderSection } from "./parts.js";

/** @import { Cell } from "./data.js" */
/** @import { Timing } from "./timings.js" */

/**
 * A cell that has no figure for a variant. The variant is "" if that holds for all of them.
 * @typedef {{cell: Cell, variant: string, reason: string}} MissingFigure
 */

const MAX_UNTIMED_REASON_LENGTH = 300;

/**
 * Render the cells that lack some of a family's timings, or nothing if every cell has them all.
 * @param {Timing[]} timings
 */
export function renderUntimedCells(timings) {
  const variants = [...groupBy(timings, (timing) => timing.id).values()].map((sameId) => ({
    variant: sameId[0].variant,
    testIndex: findTestIndex(sameId[0].suite, sameId[0].id),
    timedCells: new Set(sameId.map((timing) => timing.cell)),
  }));
  const missingFigures = data.cells.flatMap((cell) => {
    const missing = variants
      .filter(({ timedCells }) => !timedCells.has(cell))
      .map(({ variant, testIndex }) => ({
        cell,
        variant,
        reason: explainMissingFigure(cell, testIndex),
      }));
    const reasons = removeDuplicates(missing.map((figure) => figure.reason));
    const isSameForAll = missing.length === variants.length && reasons.length === 1;
    return isSameForAll ? [{ cell, variant: "", reason: reasons[0] }] : missing;
  });
  return renderMissingFigures(missingFigures);
}

/** Render why the cells have timed nothing, or nothing if no cell is known to have benchmarks. */
export function renderUntimedRun() {
  const stages = data.cells.flatMap((cell) => cell.stages);
  const timedStages = new Set(
    stages.filter((stage) => stage.kind.endsWith("benchmark")).map((stage) => stage.name),
  );
  const testIndex = data.tests.findIndex(([suite]) => timedStages.has(`test:${suite}`));
  if (timedStages.size === 0) {
    return null;
  }
  return renderMissingFigures(
    data.cells.map((cell) => ({
      cell,
      variant: "",
      reason: explainMissingFigure(cell, testIndex),
    })),
  );
}

/**
 * Return why a cell has no timing of a benchmark.
 * @param {Cell} cell
 * @param {number} testIndex The benchmark's test, or -1 if the report has none.
 */
function explainMissingFigure(cell, testIndex) {
  if (testIndex === -1) {
    return cell.reason ?? "it reported no timing";
  }
  const letter = cell.outcomes[testIndex];
  const reason = explainOutcome(cell, testIndex);
  if (letter === NO_RECORD) {
    return reason;
  }
  const outcome = getOutcomeName(letter);
  if (outcome !== "passed") {
    return [formatStatus(outcome), reason].filter(Boolean).join(": ");
  }
  if (cell.axes.gpu === "emulated") {
    return "it passed, but is not timed with an emulated GPU; run a CUDA cell on a real one";
  }
  if (cell.axes.sanitizer) {
    return `it passed, but is not timed with ${cell.axes.sanitizer}; use a cell without a sanitizer`;
  }
  if (cell.runtime?.includes("qemu")) {
    return "it passed, but is not timed under QEMU, and has no count of native instructions";
  }
  return "it passed, and reported no timing";
}

/**
 * Render a line for each reason why some cells have no figure.
 * @param {MissingFigure[]} missingFigures
 */
function renderMissingFigures(missingFigures) {
  const groups = groupBy(missingFigures, ({ variant, reason }) =>
    JSON.stringify([variant, reason]),
  );
  return renderSection(
    "No figure",
    renderPagedList([...groups.values()], renderMissingGroup, { name: "reasons", pageSize: 10 }),
  );
}

/**
 * Render the cells that lack the same figure for the same reason.
 * @param {MissingFigure[]} group
 */
function renderMissingGroup(group) {
  const [{ variant, reason }] = group;
  return [
    variant && [renderBold(renderWrappable(variant)), " in "],
    renderCellLinks(group.map((figure) => figure.cell.id)),
    ": ",
    renderWrappable(truncate(reason, MAX_UNTIMED_REASON_LENGTH)),
  ];
}
