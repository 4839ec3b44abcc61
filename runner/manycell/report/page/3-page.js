function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

const timedNames = [...new Set(data.cells.flatMap((cell) => cell.benchmarks.map((timing) => timing.id)))];
const left = data.failure_count - data.failures.length;
const sections = [
  data.changes.length && ["Changes", list(data.changes, ([kind, cell, test]) => h("p", {}, badge(kind), ` ${cell} `, h("code", {}, test)), 10)],
  data.failures.length && ["Failures", [list(data.failures, failureBox, 25), left > 0 && h("p", {}, `results.json has ${left} more.`)]],
  data.tests.length && ["Tests", tests()],
  timedNames.length && ["Benchmarks", benchmarks(timedNames)],
  ["Cells", cellBoxes],
].filter(Boolean);
const [kind, word] = { 0: ["passed", "No failure"], 1: ["failed", "Failed"], 3: ["partial", "Incomplete"], 130: ["interrupted", "Interrupted"] }[data.exit];
const allowed = data.exit === 0 && data.cells.some((cell) => cell.status === "failed");

document.title = `manycell: ${data.headline}`;
document.body.append(
  h("header", {}, h("h1", {}, allowed ? badge("partial", "Allowed failures") : badge(kind, word), " ", data.headline),
    h("span", { class: "dim" }, `${data.run.started.slice(0, 16).replace("T", " ")} UTC · ${duration(data.run.seconds)} · seed ${data.run.seed}`)),
  h("nav", { "aria-label": "Sections" }, sections.map(([name]) => h("a", { href: `#${name.toLowerCase()}` }, name)),
    h("button", { onclick: switchTheme }, "Light / dark")),
  h("main", {}, h("section", { id: "overview", "aria-label": "Overview" }, grid(), h("div", {}, findings())),
    sections.map(([name, body]) => h("section", { id: name.toLowerCase() }, h("h2", {}, name), body))));
