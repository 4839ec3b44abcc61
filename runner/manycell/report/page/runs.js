// This module names the runs in the history, and relates them to their commits.
import { data } from "./data.js";
import { createElement } from "./dom.js";
import { formatCommit, formatShortTime } from "./format.js";

/** @import { Run } from "./data.js" */

/**
 * Render the name of a run, followed by the subject of its commit in quotes.
 * @param {number} runIndex
 * @param {string} name
 */
export function renderRunName(runIndex, name = data.runs[runIndex].name) {
  const subject = data.runs[runIndex].title;
  if (!subject) {
    return name;
  }
  return [name, " ", createElement("q", {}, subject)];
}

/**
 * Return a short label for a run: its commit, with "+" for uncommitted changes, or else its time.
 * @param {number} runIndex
 */
export function formatRunLabel(runIndex) {
  const { commit, dirty, started } = data.runs[runIndex];
  if (!commit) {
    return formatShortTime(started);
  }
  return dirty ? `${formatCommit(commit)}+` : formatCommit(commit);
}

/**
 * Return, for each run, the index of the first in its unbroken series of runs of the same code.
 *
 * A run that has no commit, or has uncommitted changes, is a series of its own.
 */
export function findFirstRunOfEachCommit() {
  const firstIndexes = [];
  let firstIndex = 0;
  for (const [runIndex, run] of data.runs.entries()) {
    if (!haveSameCode(run, data.runs[firstIndex])) {
      firstIndex = runIndex;
    }
    firstIndexes.push(firstIndex);
  }
  return firstIndexes;
}

/**
 * Return whether two runs are known to have tested the same code.
 * @param {Run} run
 * @param {Run} otherRun
 */
function haveSameCode(run, otherRun) {
  if (!run.commit || run.dirty || otherRun.dirty) {
    return false;
  }
  return run.commit === otherRun.commit;
}
