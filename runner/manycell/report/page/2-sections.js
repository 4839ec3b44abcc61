function failureBox(failure) {
  return folded([badge(failure.outcome), ` ${failure.cell} `, h("code", {}, failure.name), h("span", { class: "dim" }, ` ${failure.message.split("\n")[0].slice(0, 160)}`)], () => [
    failure.why.map((lines) => h("p", { class: "finding lines" }, lines)),
    [failure.location, failure.native_location].filter(Boolean).map((place) => h("p", {}, h("code", {}, place))),
    [failure.message, failure.details].filter(Boolean).map((text) => h("pre", { tabindex: 0 }, text)),
    failure.output && [h("h3", {}, "Output"), h("pre", { tabindex: 0 }, failure.output)],
    h("h3", {}, "Run it again"), h("pre", {}, failure.rerun), logLink(failure.log),
  ]);
}

function binaryBox(binary) {
  const exported = some(binary.exports, 200) + (binary.export_count > 200 ? ` (of ${binary.export_count})` : "");
  const rows = [["soname", binary.soname], ["version", binary.version], ["needs at least", binary.minimum_os],
    ["dependencies", binary.dependencies.join(", ")], ["sm targets", binary.sm_targets.join(", ")], ["exports", exported]];
  return folded(`${binary.name}: ${binary.bits}-bit ${binary.arch} ${binary.format} ${binary.kind}`, () => pairs(rows.filter((row) => row[1])));
}

const cellBoxes = data.cells.map((cell) =>
  folded([badge(cell.status, cell.label), ` ${cell.id} `, h("span", { class: "dim" }, cell.counts)], () => [
    cell.reason && h("p", { class: "finding" }, cell.reason),
    data.failures.filter((failure) => failure.cell === cell.id).slice(0, 20).map(failureBox),
    h("h3", {}, "Stages"),
    bars(cell.stages.map((stage) => ({ name: `${stage.name}: ${stage.status}`, value: stage.seconds, note: [duration(stage.seconds), " ", logLink(stage.log)] }))),
    h("h3", {}, "Toolchain"),
    pairs([...Object.entries(cell.tools), ["flags", cell.flags.join(" ")], ["runtime", cell.runtime], ["machine", cell.machine], ["worker", cell.worker]].filter((row) => row[1])),
    h("h3", {}, "Facts"), pairs(Object.entries(cell.facts)),
    cell.binaries.length > 0 && [h("h3", {}, "Binaries"), cell.binaries.map(binaryBox)],
    cell.rerun.length > 0 && h("pre", {}, cell.rerun.join(" ")),
  ]));

function grid() {
  const column = (axes) => axes.compiler;
  const row = ({ os, bits, arch, compiler, cuda, ...rest }) =>
    [os, arch, `${bits}-bit`, ...(cuda === "none" ? [] : [`CUDA ${cuda}`]), ...Object.entries(rest).map(([name, value]) => `${name}=${value}`)].join(" ");
  const columns = [...new Set(data.cells.map((cell) => column(cell.axes)))];
  const rows = new Map();
  data.cells.forEach((cell, n) => rows.set(row(cell.axes), (rows.get(row(cell.axes)) || new Map()).set(column(cell.axes), n)));
  const link = (n) => {
    const cell = data.cells[n];
    const about = { class: `badge ${cell.status}`, title: `${cell.id}: ${cell.reason || cell.counts}`, "aria-label": `${cell.id}: ${cell.label}` };
    return opener(about, () => reveal(cellBoxes[n]), `${SIGNS[cell.status]} `, h("span", {}, cell.label));
  };
  const broken = ([, cells]) => [...cells.values()].some((n) => ["failed", "missing"].includes(data.cells[n].status));
  const ordered = rows.size > 16 ? [...rows].sort((a, b) => broken(b) - broken(a)) : [...rows];
  const body = h("tbody");
  const more = paged(body, ordered, ([name, cells]) =>
    h("tr", {}, h("th", { scope: "row" }, name), columns.map((compiler) => h("td", {}, cells.has(compiler) && link(cells.get(compiler))))), 16);
  const head = h("thead", {}, h("tr", {}, h("td"), columns.map((compiler) => h("th", { scope: "col" }, compiler))));
  return h("div", {}, scroll("Cells by axis", h("table", { class: "grid" }, head, body)), more);
}

function findings() {
  const reasons = new Map();
  for (const cell of data.cells.filter((cell) => cell.reason && cell.status !== "failed"))
    reasons.set(`${cell.status}: ${cell.reason}`, [...(reasons.get(`${cell.status}: ${cell.reason}`) || []), cell.id]);
  const explained = new Set(data.findings.flatMap((finding) => finding.cells));
  const rest = data.cells.filter((cell) => cell.status === "failed" && !explained.has(cell.id))
    .map((cell) => ({ message: cell.reason, cells: [cell.id], tests: [], kind: "failed" }));
  const labels = { remedy: "Fix: ", cause: "Why: ", agreement: "Why: ", failed: "Failed: ", explanation: "Why: " };
  return [
    list([...data.findings, ...rest], (finding) => h("div", { class: "finding" }, h(finding.kind === "agreement" ? "span" : "strong", {}, labels[finding.kind], finding.location && `${finding.location}: `, finding.message),
      finding.source && h("pre", { tabindex: 0 }, finding.source),
      finding.evidence?.length > 0 && h("ul", {}, finding.evidence.map((line) => h("li", {}, line))),
      h("div", { class: "dim" }, some(finding.cells, 6), finding.tests.length > 0 && [" · ", h("code", {}, some(finding.tests, 1))])), 8),
    list([...reasons], ([reason, cells]) => h("p", { class: "dim" }, h("strong", {}, some(cells, 4)), " – ", reason), 6),
  ];
}

function tests() {
  const failures = new Map(data.failures.map((failure) => [JSON.stringify([failure.cell, failure.suite, failure.name]), failure]));
  const filters = { "all tests": /./, failing: /[fect]/, flaky: /k/, "skipped or not run": /[sxn]/, "differing between cells": /^ *(\S)(?:\1| )*(?!\1)\S/ };
  const search = h("input", { type: "search", oninput: () => draw() });
  const kind = h("select", { onchange: () => draw() }, Object.keys(filters).map((filter) => h("option", {}, filter)));
  const where = h("input", { type: "search", oninput: () => draw() });
  const holder = h("div"), chosen = h("div"), count = h("p", { class: "dim", role: "status" });
  function square(cell, [suite, name], letter) {
    const outcome = data.letters[letter], failure = failures.get(JSON.stringify([cell.id, suite, name]));
    const show = () => { chosen.replaceChildren(failureBox(failure)); reveal(chosen.firstChild); };
    const note = Object.hasOwn(cell.notes, name) ? `: ${cell.notes[name]}` : "";
    return h("td", { class: outcome, title: outcome && `${cell.id}: ${outcome}${note}` },
      failure ? opener({ "aria-label": `${outcome} in ${cell.id}` }, show, SIGNS[outcome]) : SIGNS[outcome]);
  }
  function draw() {
    const cells = data.cells.filter((cell) => cell.outcomes.trim() && cell.id.toLowerCase().includes(where.value.toLowerCase()));
    const words = search.value.toLowerCase().split(/\s+/), rows = [];
    data.tests.forEach((test, n) => {
      const text = test.join(" ").toLowerCase();
      if (!words.every((word) => text.includes(word))) return;
      const letters = cells.map((cell) => cell.outcomes[n]).join("");
      if (filters[kind.value].test(letters)) rows.push({ test, letters, bad: filters.failing.test(letters) });
    });
    rows.sort((a, b) => b.bad - a.bad);
    const body = h("tbody");
    const more = paged(body, rows, ({ test, letters }) =>
      h("tr", {}, h("th", { scope: "row" }, h("code", {}, test[1])), cells.map((cell, n) => square(cell, test, letters[n]))), 30);
    const head = h("thead", {}, h("tr", {}, h("th", {}, "test"), cells.map((cell) => h("th", { scope: "col" }, cell.id))));
    count.textContent = `${rows.length} of ${data.tests.length} tests. ` + Object.values(data.letters).map((outcome) => `${SIGNS[outcome]} ${outcome.replace("_", " ")}`).join("  ");
    holder.replaceChildren(scroll("Tests by cell", h("table", { class: "matrix" }, head, body)), more);
  }
  draw();
  return [h("div", { class: "controls" }, h("label", {}, "Search ", search), h("label", {}, "Show ", kind), h("label", {}, "Cells ", where)), count, holder, chosen];
}

function trend(points) {
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const longest = Math.max(...points.map((point) => point[1]));
  line.setAttribute("points", points.map((point, n) => `${(200 * n) / (points.length - 1)},${30 - (28 * point[1]) / longest}`).join(" "));
  svg.setAttribute("viewBox", "0 0 200 32");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", points.map((point) => duration(point[1])).join(", "));
  svg.append(line);
  return svg;
}

function benchmarks(names) {
  const holder = h("div");
  const choice = h("select", { onchange: () => draw() }, names.map((label, n) => h("option", { value: n }, label)));
  function draw() {
    const name = names[choice.value];
    const timed = data.cells.flatMap((cell) => cell.benchmarks.filter((timing) => timing.id === name).map((timing) => ({ cell, ...timing })));
    const rates = (timing) => Object.entries(timing.rates).map(([unit, rate]) => `, ${Number(rate.toPrecision(3))} ${unit}`).join("");
    const past = Object.entries(data.history[name] || {}).filter(([, points]) => points.length > 1);
    holder.replaceChildren(h("div", {},
      [...Map.groupBy(timed, (timing) => timing.cell.machine)].map(([machine, rows]) => [h("h3", {}, `Median time on ${machine}`),
        bars(rows.map((timing) => ({ name: timing.cell.id, value: timing.median_seconds, note: duration(timing.median_seconds) + rates(timing) + (timing.device ? ` on ${timing.device}` : "") })))]),
      past.length > 0 && [h("h3", {}, "Over earlier runs of the same cell on the same machine"),
        h("table", { class: "bars" }, past.map(([cell, points]) => h("tr", {}, h("th", { scope: "row" }, cell), h("td", {}, trend(points)),
          h("td", {}, `${duration(points[0][1])} → ${duration(points.at(-1)[1])} in ${points.length} runs`))))]));
  }
  draw();
  return [h("label", {}, "Benchmark ", choice), holder];
}
