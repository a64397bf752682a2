const SHADES = ["error", "fail", "fixed", "known", "intended", "skip", "pass"];
const rankOf = (result) => SHADES.indexOf(shadeOf(result)) + (result.fails_run ? 0 : SHADES.length);

function resultView(result) {
  const view = element("details", { class: "card result" }, element("summary", {},
    element("span", { class: `badge ${shadeOf(result)}` }, shadeOf(result)),
    element("b", {}, result.title),
    element("span", { class: "gist faint" }, (result.message ?? "").split("\n")[0]),
    element("span", { class: "faint" }, `${(result.seconds ?? 0).toFixed(1)} s`)));
  // Built when it is first opened, as a report may have thousands.
  const fill = () => view.children.length === 1 && view.append(element("div", {}, resultBody(result)));
  view.addEventListener("toggle", fill);
  view.reveal = () => { view.open = true; fill(); };
  view.results = [result];
  return view;
}

function filters(results) {
  const hidden = new Set();
  const search = element("input", { type: "search", placeholder: "Filter by case, error or finding", "aria-label": "Filter", input: apply });
  function apply() {
    const wanted = search.value.toLowerCase();
    const words = (result) => [result.title, result.message, ...(result.findings ?? []).flatMap((one) => [one.kind, one.message])];
    const matches = (result) => !hidden.has(shadeOf(result)) && words(result).join("\n").toLowerCase().includes(wanted);
    for (const view of document.querySelectorAll(".result, .heat tbody tr")) view.hidden = !view.results.some(matches);
  }
  const toggle = (shade) => (event) => {
    if (!hidden.delete(shade)) hidden.add(shade);
    event.currentTarget.setAttribute("aria-pressed", !hidden.has(shade));
    apply();
  };
  return element("nav", {}, SHADES.map((shade) => {
    const count = results.filter((result) => shadeOf(result) === shade).length;
    return count > 0 && element("button", { class: shade, "aria-pressed": true, click: toggle(shade) }, `${count} ${shade}`);
  }), search);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function warningsOf(report) {
  return [
    report.interrupted && "Interrupted: the other cases were not judged.",
    report.summary.skip === report.results.length && "Nothing was judged.",
    ...(report.unattached_probes ?? []).map(({ probe, reason }) => `The ${probe} probe saw nothing: ${reason}`),
  ].filter(Boolean).map((text) => element("p", { class: "card warning known" }, text));
}

function baselineView({ setting, changes }) {
  const line = (change) => `${[change.case, change.fault, change.build].filter(Boolean).join(", ")}: ` +
    `${change.before ?? "absent"} → ${change.after ?? "not run"}${change.newly_wrong ? ", newly wrong" : ""}`;
  return card(`Against the baseline (${setting})`, changes.length ? list(changes.map(line)) : p("Nothing changed."));
}

function show(report) {
  const results = [...report.results].sort((a, b) => rankOf(a) - rankOf(b));
  const views = new Map(results.map((result) => [result, resultView(result)]));
  const reveal = (result) => {
    Object.assign(views.get(result), { hidden: false }).reveal();
    views.get(result).scrollIntoView();
  };
  const facts = [
    report.heading.setting,
    !report.builds && report.torch_build?.commit && `commit ${report.torch_build.commit.slice(0, 12)}`,
    !report.builds && `Python ${report.python}`,
    report.seed != null && `seed ${report.seed}`,
    report.shard && `shard ${report.shard.index}/${report.shard.count}`,
  ];
  document.title = `crosswire: ${report.heading.counts}`;
  document.body.append(element("main", {},
    element("header", {}, element("h1", {}, `crosswire ${report.command}: ${report.heading.counts}`),
      element("button", { id: "theme", click: switchTheme }, "Light or dark")),
    element("p", { class: "faint" }, facts.filter(Boolean).join(" · ")),
    warningsOf(report),
    report.bisect && bisectionView(report.bisect),
    report.baseline && baselineView(report.baseline),
    filters(results),
    report.builds && !report.bisect && heatMap(report, reveal),
    [...views.values()]));
  const failing = results.filter((result) => result.fails_run).slice(0, 20);
  for (const result of failing.length || report.builds ? failing : results.slice(0, 1)) views.get(result).reveal();
}

show(JSON.parse(document.getElementById("report").textContent));
