// How a run's verdict and label are worded. Only a pass that ran the tests is green.

const VERDICTS = { passed: "Passed", blocked: "Blocked", error: "Not verified" };
const JUDGEMENTS = { right: "right", "false-alarm": "false alarm", missed: "missed" };

function verdictOf(summary) {
  if (summary.verdict === "blocked") return { text: VERDICTS.blocked, tone: "bad" };
  if (summary.verdict === "error") return { text: VERDICTS.error, tone: "doubtful" };
  if (summary.partial) return { text: summary.tested ? "Partial" : "Partial, tests skipped", tone: "doubtful" };
  if (!summary.tested) return { text: "Passed without tests", tone: "doubtful" };
  if (summary.empty) return { text: "Passed, empty change", tone: "neutral" };
  return { text: VERDICTS.passed, tone: "good" };
}

function badge(text, tone) {
  return el(`span.badge.${tone}`, {}, text);
}

function verdictBadge(summary) {
  const { text, tone } = verdictOf(summary);
  return badge(text, tone);
}

// The rules that blocked, then those that warned or were waived.
function rulesOf(summary) {
  return separated(
    [
      summary.rules.length > 0 && el("b", {}, summary.rules.join(", ")),
      summary.warnings.length > 0 && el("span.warns", {}, `warning: ${summary.warnings.join(", ")}`),
      summary.waived.length > 0 && el("span.warns", {}, `waived: ${summary.waived.join(", ")}`),
    ],
    " ",
  );
}
