// This module names the runs in the history, and relates them to their commits.
import { data } from "./data.js";
import { createElement } from "./dom.js";
import { formatCommit, formatShortTime } from "./format.js";

/** @import { Run } from "./data.js" */

/**
 * Render the name of a run, followed by the subject of its commit in quotes.
 * @param {Run} run
 * @param {string} name
 */
export function renderRunName(run, name = run.name) {
  const subject = run.title;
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
 * Return, for each run, the index of the first run that is known to have tested the same code.
 *
 * A run that has no commit, or has uncommitted changes, is the only one of its code.
 */
export function findFirstRunOfEachCommit() {
  /** @type {Map<string, number>} */
  const firstIndexByCommit = new Map();
  return data.runs.map(({ commit, dirty }, runIndex) => {
    if (!commit || dirty) {
      return runIndex;
    }
    const firstIndex = firstIndexByCommit.get(commit) ?? runIndex;
    firstIndexByCommit.set(commit, firstIndex);
    return firstIndex;
  });
}
