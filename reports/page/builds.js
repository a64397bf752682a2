// The views of a report that has several PyTorch builds.
function heatMap(report, reveal) {
  const byCase = new Map();
  for (const result of report.results) {
    if (!byCase.has(result.case)) byCase.set(result.case, new Map());
    const row = byCase.get(result.case);
    // Of repeats, the worst.
    if (!row.has(result.build) || rankOf(result) < rankOf(row.get(result.build))) row.set(result.build, result);
  }
  const cell = (result) => td(result && element("button",
    { class: shadeOf(result), title: `${result.title}\n${result.message ?? ""}`, click: () => reveal(result) },
    shadeOf(result)));
  const rows = [...byCase.keys()].sort().map((id) => {
    const row = tr(th(id), report.builds.map((build) => cell(byCase.get(id).get(build.name))));
    row.results = [...byCase.get(id).values()];
    return row;
  });
  return card("Cases by release", element("div", { class: "scroll" }, element("table", { class: "heat" },
    element("thead", {}, tr(th(), report.builds.map((build) => th(build.name)))), element("tbody", {}, rows))));
}

function bisectionView(bisect) {
  const changeView = (change) => [
    element("h3", {}, `From ${change.last_old} to ${change.first_new}`),
    list(change.evidence),
    change.other_evidence.length > 0 && folded(`${change.other_evidence.length} other differences`, list(change.other_evidence)),
    change.compare?.startsWith("https://") && p(element("a", { href: change.compare }, change.compare)),
  ];
  return card(bisect.answer,
    p(partsTable(bisect.steps.map((step) => tr(th(element("code", { style: "white-space: nowrap" }, step.build)), td(step.outcome))))),
    bisect.changes.map(changeView), folded("For an issue", pre(bisect.markdown)));
}
