// What was checked, with what, and against what.

const STATUSES = {
  passed: { text: "passed", tone: "good" },
  failed: { text: "failed", tone: "bad" },
  error: { text: "not verified", tone: "doubtful" },
  skipped: { text: "skipped", tone: "neutral" },
};
const MERGE_RULES = ["merge-fails", "merge-conflict", "target-moved"];
const SUBJECTS = { worktree: "The working tree", index: "The staged files", commit: "The commit" };

function checksView(overview) {
  const { run } = overview;
  const environment = run.checks.flatMap((check) => check.environment ?? []);
  const facts = {
    Code: run.tree && codeOf(run),
    Merge: mergeOf(overview),
    Environment: environment.length > 0 && el("pre", {}, environment.join("\n")),
    Policy: run.policy_source && `${run.policy_source}; profile ${run.profile} (${run.profile_reason})`,
    Notices: run.notices.length > 0 && run.notices.map((notice) => el("p", {}, notice)),
  };
  const known = Object.entries(facts).filter(([, fact]) => fact);
  const rows = [
    run.checks.map((check) => checkRow(check, overview)),
    known.map(([title, fact]) => el("tr", {}, el("th", {}, title), el("td", {}, fact))),
  ];
  return el("section", {}, el("h3", {}, "What was checked"), el("table.facts.checks", {}, rows));
}

function checkRow(check, { findings, logs_of_check }) {
  const failing = findings.find((finding) => finding.check === check.name && finding.log);
  const log = failing?.log ?? logs_of_check[check.name][0];
  const { text, tone } = STATUSES[check.status];
  const details = separated([
    check.summary,
    check.cached_from && `reused from run ${check.cached_from}`,
    log && check.status === "skipped" && "another check needed its output",
    log && linkInRun({ tab: "logs", log }, log),
  ]);
  return el("tr", {}, el("th", {}, check.name), el("td", {}, badge(text, tone), " ", details));
}

function codeOf(run) {
  const short = (id) => id.slice(0, 7);
  const name = run.subject === "commit" && run.head ? `${SUBJECTS.commit} ${short(run.head)}` : SUBJECTS[run.subject];
  const base = run.base ? `against base ${short(run.base)}` : "with no base";
  return `${name} (tree ${short(run.tree)}), ${base}`;
}

function mergeOf({ run, findings, logs }) {
  const finding = findings.find((each) => MERGE_RULES.includes(each.rule));
  if (finding) {
    const log = "tests-merged.log";
    return separated([firstLine(finding.message), log in logs && linkInRun({ tab: "logs", log }, log)]);
  }
  if (!run.base) return null;
  if (run.base === run.diff_start) return "The change starts at the tip of its base, so there was nothing to merge.";
  return "The base has moved on since the change began, and their merge was not tested.";
}
