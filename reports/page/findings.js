function lanesOf(finding) {
  const steps = finding.steps ?? [];
  const devices = [...new Set(steps.map(({ device }) => device))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const cell = (lane, { device, text, wrong }, n) =>
    td(device === lane && element("span", { class: wrong ? "wrong" : "fixed" }, `${n + 1}. ${text}`));
  // Ranks run side by side, so their lanes end together, at the place where they part.
  if (finding.calls) {
    const lanes = devices.map((lane) => steps.filter(({ device }) => device === lane));
    const length = Math.max(...lanes.map((lane) => lane.length));
    const padded = (lane) => [...Array(length - lane.length).fill(null), ...lane];
    const call = (step) => td(step && element("span", { class: step.wrong ? "wrong" : "fixed" }, step.text));
    return element("table", { class: "lanes" }, lanes.map((lane) => tr(th(lane[0].device), padded(lane).map(call))));
  }
  // The edge that a race lacks runs from the first access's lane down to the second's.
  if (finding.missing_wait) {
    const edge = element("td", { class: "edge wrong", rowspan: 2 }, "↘ missing: ", element("code", {}, finding.missing_wait));
    const row = (lane, top) => {
      const cells = steps.map((step, n) => cell(lane, step, n));
      return tr(th(lane), cells[0], top && edge, cells.slice(1));
    };
    return element("table", { class: "lanes" }, row(steps[0].device, true), row(steps.at(-1).device, false));
  }
  return steps.length > 0 && element("table", { class: "lanes" },
    devices.map((lane) => tr(th(lane), steps.map((step, n) => cell(lane, step, n)))));
}

const absentRow = (name, ...values) => element("tr", { class: "wrong" }, td(name), values.map((value) => td(value)));
const partsTable = (...rows) => element("table", { class: "parts" }, ...rows);

function keyOf(finding) {
  if (!finding.written_on) return null;
  const heading = () => tr(th("Key component"), th("At the write"), th("At the hit"));
  // Those that could have held the device come first.
  const rank = ({ name }) => (/device|input/.test(name) ? 0 : name.startsWith("_") ? 2 : 1);
  const rows = (finding.key_parts ?? []).toSorted((a, b) => rank(a) - rank(b)).map((part) => tr(td(part.name), td(part.written), td(part.hit)));
  const absent = absentRow(`absent: ${finding.absent}`, finding.written_on, finding.hit_on);
  const shown = 4;
  return [
    partsTable(heading(), absent, rows.slice(0, shown)),
    rows.length > shown && folded(`${rows.length - shown} more components`, partsTable(heading(), rows.slice(shown))),
  ];
}

function guardsOf(finding) {
  return finding.guards_passed && partsTable(
    tr(th("Guard"), th("Checked")),
    absentRow(finding.absent, "absent"),
    finding.guards_passed.map((guard) => tr(td(guard), td("passed"))));
}

function findingView(finding) {
  const isError = finding.severity === "error";
  const confirmed = { true: "Confirmed: it passes", false: "Not confirmed: it still fails" }[finding.confirmed];
  return element("div", { class: `finding ${isError ? "wrong" : "skip"}` },
    element("h3", {}, isError ? "" : "note: ", finding.message),
    element("div", { class: "faint" }, finding.location),
    lanesOf(finding), list(finding.details ?? []), keyOf(finding), guardsOf(finding),
    confirmed && p(`${confirmed} with a miss forced in this cache.`));
}

function resultBody(result) {
  return [
    result.message && pre(result.message),
    result.location && element("div", { class: "faint" }, result.location),
    result.explanation && p(result.explanation),
    result.as_in_baseline && p("As in the baseline."),
    (result.findings ?? []).map(findingView),
    ranksView(result.ranks),
    result.output && folded("Output", pre(result.output)),
    result.rerun && pre(result.rerun),
  ];
}

function ranksView(ranks) {
  const megabytes = ({ device, bytes }) => `${(bytes / 2 ** 20).toFixed(1)} MiB on ${device}`;
  const row = (one) => tr(
    th(`rank ${one.rank}`), td(String(one.node ?? 0)), td(one.devices.join(", ")),
    td(one.peak_memory.map(megabytes).join(", ")), td(String(one.collectives ?? "unknown")),
    td(one.last_calls.slice(-3).map(({ call }) => call).join(" → ")));
  return ranks?.length > 0 && element("table", { class: "parts ranks" },
    tr(["", "Node", "Device", "Peak memory", "Collectives", "Last calls"].map((title) => th(title))), ranks.map(row));
}
