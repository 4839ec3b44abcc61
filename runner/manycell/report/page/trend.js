// This module renders a line chart of how benchmarks have changed from commit to commit.
//
// The chart has a column for each commit. A commit is identified by the index of its first run.
import { moveToFront, removeDuplicates, sortNumbers } from "./arrays.js";
import { data } from "./data.js";
import { createElement, createSvgElement, renderWrappable } from "./dom.js";
import { roundToSignificant } from "./format.js";
import { renderInlineList } from "./paging.js";
import { renderBold, renderNote, renderParagraph } from "./parts.js";
import { findFirstRunOfEachCommit, formatRunLabel } from "./runs.js";
import { createScale } from "./scale.js";

/** @import { Measure } from "./measures.js" */
/** @import { Scale } from "./scale.js" */
/** @import { Timing } from "./timings.js" */

/**
 * The figures that the runs of one commit have measured.
 * @typedef {object} TrendPoint
 * @property {number} runIndex The last of those runs.
 * @property {number} commit The first of those runs, which identifies the column.
 * @property {number} median
 * @property {number} low
 * @property {number} high
 * @property {number} stepRatio If the figure has stepped to a new level here, new ÷ old. Otherwise 0.
 */

/**
 * The history of one variant in one cell.
 * @typedef {{name: string, points: TrendPoint[]}} TrendLine
 */

/**
 * The axes of the chart.
 * @typedef {{commits: number[], scale: Scale, measure: Measure}} TrendAxes
 */

// The style sheet has a colour for each of this many lines.
const MAX_TREND_LINES = 8;
const MAX_TREND_COMMITS = 40;
const MAX_COMMIT_LABELS = 12;
const POINT_RADIUS = 3;
const STEP_RING_RADIUS = 9;

const firstRunOfCommit = findFirstRunOfEachCommit();

/**
 * Render the chart of some timings' histories, with a key that has its figures in words.
 * @param {Timing[]} timings
 * @param {Measure} measure
 */
export function renderTrend(timings, measure) {
  const allLines = timings
    .map((timing) => buildTrendLine(timing, measure))
    .filter((line) => line.points.length > 1);
  if (allLines.length === 0) {
    return renderNote("A trend needs runs of two commits in one cell on one machine.");
  }
  const allCommits = listCommits(allLines);
  const commits = allCommits.slice(-MAX_TREND_COMMITS);
  // A cell that has been cached for long, or has not run, has no point among those commits.
  const recentLines = cutTrendLines(allLines, commits[0]);
  const stepsFirst = moveToFront(recentLines, (line) => line.points.some(isStep));
  const lines = stepsFirst.slice(0, MAX_TREND_LINES);
  const recentNames = new Set(recentLines.map((line) => line.name));
  const staleNames = allLines.map((line) => line.name).filter((name) => !recentNames.has(name));

  const points = lines.flatMap((line) => line.points);
  const scale = createScale(points.flatMap((point) => [point.low, point.high]));
  return [
    renderTrendCaption(scale, measure),
    renderTrendChart(lines, { commits, scale, measure }),
    createElement(
      "ul",
      { class: "list key" },
      lines.map((line, lineIndex) => renderKeyEntry(line, lineIndex, measure)),
    ),
    recentLines.length > lines.length &&
      renderNote(
        `These are ${lines.length} of ${recentLines.length} lines, steps first. `,
        "Choose a cell or a variant for the others.",
      ),
    allCommits.length > commits.length &&
      renderNote(`These are the last ${commits.length} of ${allCommits.length} commits.`),
    staleNames.length > 0 &&
      renderNote("Not timed at any of them: ", renderInlineList(staleNames, renderWrappable)),
  ];
}

/**
 * Return the history of a timing.
 * @param {Timing} timing
 * @param {Measure} measure
 * @returns {TrendLine}
 */
function buildTrendLine(timing, measure) {
  const points = [];
  for (const [runIndex, median, low, high, stepRatio] of measure.getPoints(timing)) {
    points.push({ runIndex, commit: firstRunOfCommit[runIndex], median, low, high, stepRatio });
  }
  const name = `${timing.variant} ${timing.cell.id}`.trim();
  return { name, points };
}

/**
 * Return the commits at which any of the lines has a point, the oldest first.
 * @param {TrendLine[]} lines
 */
function listCommits(lines) {
  const points = lines.flatMap((line) => line.points);
  const commits = points.map((point) => point.commit);
  return sortNumbers(removeDuplicates(commits));
}

/**
 * Return the lines without their points before a commit, and without those that are then empty.
 * @param {TrendLine[]} lines
 * @param {number} oldestCommit
 */
function cutTrendLines(lines, oldestCommit) {
  const cutLines = lines.map(({ name, points }) => ({
    name,
    points: points.filter((point) => point.commit >= oldestCommit),
  }));
  return cutLines.filter((line) => line.points.length > 0);
}

/**
 * Return whether the figure has stepped to a new level at a point.
 * @param {TrendPoint} point
 */
function isStep(point) {
  return point.stepRatio > 0;
}

/**
 * Render the note that explains the chart's marks.
 * @param {Scale} scale
 * @param {Measure} measure
 */
function renderTrendCaption(scale, measure) {
  const scaleWords = scale.isLogarithmic ? ", on a logarithmic scale" : "";
  return renderNote(
    `${measure.title} by commit${scaleWords}. `,
    "A bar spans the runs of one commit, a ring marks a step, and + marks uncommitted changes.",
  );
}

/**
 * Return the horizontal position of the middle of a commit's column.
 * @param {number} commit
 * @param {TrendAxes} axes
 */
function computeTrendX(commit, { commits }) {
  const columnMiddle = commits.indexOf(commit) + 0.5;
  return `${(100 * columnMiddle) / commits.length}%`;
}

/**
 * Return the vertical position of a figure. SVG measures it from the top.
 * @param {number} value
 * @param {TrendAxes} axes
 */
function computeTrendY(value, { scale }) {
  return `${100 - scale.toPercent(value)}%`;
}

/**
 * Render the chart itself.
 * @param {TrendLine[]} lines
 * @param {TrendAxes} axes
 */
function renderTrendChart(lines, axes) {
  const attributes = {
    class: "trend",
    role: "img",
    "aria-label": `${axes.measure.title} by commit. The list below has its figures.`,
  };
  const gridLines = axes.scale.ticks.map((tick) => renderValueGridLine(tick, axes));
  const plots = lines.map((line, lineIndex) => renderTrendLine(line, lineIndex, axes));
  return createSvgElement("svg", attributes, gridLines, renderCommitLabels(axes), plots);
}

/**
 * Render a horizontal line at a figure, with its label to the left of the chart.
 * @param {number} value
 * @param {TrendAxes} axes
 */
function renderValueGridLine(value, axes) {
  const y = computeTrendY(value, axes);
  return [
    createSvgElement("line", { class: "rule", x1: 0, x2: "100%", y1: y, y2: y }),
    createSvgElement("text", { x: -6, y, dy: 4, "text-anchor": "end" }, axes.measure.format(value)),
  ];
}

/**
 * Render labels below evenly spaced commits. The newest commit always has one.
 * @param {TrendAxes} axes
 */
function renderCommitLabels(axes) {
  const { commits } = axes;
  const spacing = Math.ceil(commits.length / MAX_COMMIT_LABELS);
  const labels = [];
  for (const [column, commit] of commits.entries()) {
    const distanceFromNewest = commits.length - 1 - column;
    if (distanceFromNewest % spacing === 0) {
      const attributes = { x: computeTrendX(commit, axes), y: "100%", dy: 6, class: "upright" };
      labels.push(createSvgElement("text", attributes, formatRunLabel(commit)));
    }
  }
  return labels;
}

/**
 * Render one line of the chart: its points, the segments between them, and their ranges.
 * @param {TrendLine} line
 * @param {number} lineIndex It selects the colour.
 * @param {TrendAxes} axes
 */
function renderTrendLine(line, lineIndex, axes) {
  const marks = [];
  let previous = line.points[0];
  for (const point of line.points) {
    marks.push(renderSegment(previous, point, axes), renderTrendPoint(point, line.name, axes));
    previous = point;
  }
  return createSvgElement("g", { class: `series series-${lineIndex}` }, marks);
}

/**
 * Render the straight line between the medians of two points.
 * @param {TrendPoint} start
 * @param {TrendPoint} end
 * @param {TrendAxes} axes
 */
function renderSegment(start, end, axes) {
  return createSvgElement("line", {
    x1: computeTrendX(start.commit, axes),
    y1: computeTrendY(start.median, axes),
    x2: computeTrendX(end.commit, axes),
    y2: computeTrendY(end.median, axes),
  });
}

/**
 * Render a point as a dot with a tooltip, a bar for its range, and a ring if it is a step.
 * @param {TrendPoint} point
 * @param {string} lineName
 * @param {TrendAxes} axes
 */
function renderTrendPoint(point, lineName, axes) {
  const x = computeTrendX(point.commit, axes);
  const lowY = computeTrendY(point.low, axes);
  const highY = computeTrendY(point.high, axes);
  const centre = { cx: x, cy: computeTrendY(point.median, axes) };
  const tooltip = `${lineName}, ${data.runs[point.runIndex].name}: ${axes.measure.format(point.median)}`;
  return [
    createSvgElement("line", { x1: x, y1: lowY, x2: x, y2: highY }),
    isStep(point) && createSvgElement("circle", { ...centre, r: STEP_RING_RADIUS, class: "step" }),
    createSvgElement(
      "circle",
      { ...centre, r: POINT_RADIUS },
      createSvgElement("title", {}, tooltip),
    ),
  ];
}

/**
 * Render a line's entry in the key: its colour, its first and last figure, and its steps.
 * @param {TrendLine} line
 * @param {number} lineIndex
 * @param {Measure} measure
 */
function renderKeyEntry({ name, points }, lineIndex, measure) {
  const swatch = createElement("span", { class: `swatch series-${lineIndex}` });
  const firstValue = measure.format(points[0].median);
  const lastValue = measure.format(points[points.length - 1].median);
  const steps = points
    .filter(isStep)
    .map((point) => renderParagraph(renderBold("Step: "), describeStep(point, measure)));
  const label = [renderWrappable(name), `: ${firstValue} → ${lastValue}`];
  return createElement("li", {}, swatch, label, steps);
}

/**
 * Return a step in words, such as "2× slower from commit 1a2b3c4 “Unroll the loop”".
 * @param {TrendPoint} point
 * @param {Measure} measure
 */
function describeStep({ runIndex, stepRatio }, { stepWords }) {
  const { name, title } = data.runs[runIndex];
  const change =
    stepRatio > 1
      ? `${roundToSignificant(stepRatio)}× ${stepWords.up}`
      : `${roundToSignificant(1 / stepRatio)}× ${stepWords.down}`;
  const description = `${change} from ${name}`;
  return title ? `${description} “${title}”` : description;
}
