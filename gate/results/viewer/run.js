// One run: its findings on the diff, its logs, and its trajectory.

const MOST_DIFF_ROWS = 4000;

function parsePatch(patch) {
  const files = [];
  let file, before, after, inHunk;
  for (const text of patch.split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(text);
    if (text.startsWith("diff --git ")) {
      files.push((file = { path: text.slice(text.lastIndexOf(" b/") + 3), rows: [] }));
      inHunk = false;
    } else if (!file) continue;
    else if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      file.rows.push({ kind: "hunk", text });
    } else if (!inHunk) {
      if (/^(new file|deleted file|rename from|Binary|new mode)/.test(text)) file.rows.push({ kind: "hunk", text });
    } else if (text[0] === "+") file.rows.push({ kind: "added", after: after++, text });
    else if (text[0] === "-") file.rows.push({ kind: "removed", before: before++, text });
    else if (text[0] === " ") file.rows.push({ before: before++, after: after++, text });
    else if (text) file.rows.push({ kind: "hunk", text });
  }
  return files;
}

function findingCard(finding) {
  const [headline, ...why] = finding.message.split("\n");
  const place = [finding.path, finding.line].filter(Boolean).join(":");
  return el(
    `div.finding.${oneOf(finding.severity, ["error", "warning"])}`,
    {},
    el("div", {}, el("b", {}, `${finding.waiver ? "waived" : finding.severity} · ${finding.rule}`), " ", el("span.dim", {}, place)),
    el("div", {}, headline),
    why.length > 0 && el("pre", {}, why.join("\n")),
    el("div.dim", {}, finding.waiver || finding.next_step),
  );
}

function diffView({ run, patch }) {
  const left = new Set(run.checks.flatMap((check) => check.findings));
  const take = (test) => [...left].filter((finding) => test(finding) && left.delete(finding)).map(findingCard);
  const gravity = (file) => [...left].filter((f) => f.path === file.path && f.severity === "error").length;
  let room = MOST_DIFF_ROWS;
  const files = parsePatch(patch).sort((a, b) => gravity(b) - gravity(a)).map((file) => {
    const shown = file.rows.slice(0, Math.max(0, room));
    room -= shown.length;
    const rows = shown.flatMap((row) => {
      const cards = row.after ? take((f) => f.path === file.path && f.line === row.after) : [];
      const cells = [el("td.number", {}, row.before), el("td.number", {}, row.after), el("td.code", {}, row.text)];
      return [el(`tr.${row.kind || ""}`, {}, cells), cards.length > 0 && el("tr", {}, el("td", { colspan: 3 }, cards))];
    });
    const hidden = file.rows.length - shown.length;
    const rest = hidden > 0 && nothing(`${hidden} more lines are in change.patch.`);
    return el("section.file", {}, el("h3", {}, file.path), take((f) => f.path === file.path), el("table.diff", {}, rows), rest);
  });
  return [take((f) => f.severity === "error"), files.length ? files : nothing("The change is empty."), take(() => true)];
}

function logsView({ logs }) {
  const plain = (text) => text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").trim();
  const parts = Object.entries(logs).map(([name, text], index) =>
    el("details.file", { open: index === 0 }, el("summary", {}, name), el("pre", {}, plain(text))));
  return parts.length ? parts : nothing("This run started no command.");
}

function timelineView({ run, steps }) {
  if (!steps.length) return nothing("This run has no trajectory.");
  const { score, issues = {}, steps: evidence = {} } = run.opinion || {};
  const likely = Object.keys(issues).filter((name) => issues[name] >= 0.5);
  const chip = (name) => el("span.badge.error", {}, `${name.replaceAll("_", " ")} ${percent(issues[name])}`);
  const items = steps.map((step) => {
    const marks = likely.filter((name) => (evidence[name] || []).includes(step.number));
    return el(
      `li.${marks.length ? "evidence" : ""}.${step.failed ? "failed" : ""}`,
      {},
      el("div", {}, el("b", {}, `${step.number} ${step.kind}`), step.failed && el("span.dim", {}, " failed"), " ", marks.map(chip)),
      el("pre", {}, step.text),
      step.output && el("details", {}, el("summary.dim", {}, "output"), el("pre", {}, step.output)),
    );
  });
  const opinion = score != null && el("p", {}, `The critic gave success ${percent(score)}. `, likely.map(chip));
  return [opinion, el("ol.timeline", {}, items)];
}

const TABS = [["Findings", diffView], ["Logs", logsView], ["Trajectory", timelineView]];

function runView(details, tab, onTab, labelling) {
  const { run } = details;
  const origin = run.origin || {};
  const facts = [when(run.started), run.branch, origin.agent, origin.model, origin.attempt && `attempt ${origin.attempt}`];
  const ran = run.checks.filter((check) => check.status !== "skipped");
  const marks = { passed: "✓", failed: "✗", error: "?" };
  return [
    el("h2", {}, verdictBadge(run.verdict), " ", run.id),
    el("p.dim", {}, facts.filter(Boolean).join(" · ")),
    origin.task && el("p.task", {}, origin.task),
    el("p.checks", {}, ran.map((c) => el(`span.${oneOf(c.status, Object.keys(marks))}`, { title: c.summary }, `${marks[c.status]} ${c.name}`))),
    labelling,
    el("nav.tabs", {}, TABS.map(([name], index) =>
      el("button", { "aria-pressed": String(index === tab), click: () => onTab(index) }, name, " ", el("kbd", {}, index + 1)))),
    el("div", {}, TABS[tab][1](details)),
  ].filter(Boolean);
}
