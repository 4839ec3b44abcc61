import { data } from "./data.js";
import { h } from "./dom.js";
import { moment } from "./words.js";

/** @param {number} run @param {string} words */
export function runName(run, words = data.runs[run].name) {
  const subject = data.runs[run].title;
  return [words, subject && [" ", h("q", {}, subject)]];
}

/**
 * A run's name where there is little room.
 * @param {number} run
 */
export function runLabel(run) {
  const { commit, dirty, started } = data.runs[run];
  return commit ? commit.slice(0, 7) + (dirty ? "+" : "") : moment(started).slice(5, 16);
}

/** For each run, the first in its row of runs of one commit without changes. */
export function firstOfCommit() {
  let first = 0;
  return data.runs.map(({ commit, dirty }, run) => {
    const before = data.runs[first];
    if (!commit || dirty || before.dirty || before.commit !== commit) first = run;
    return first;
  });
}
