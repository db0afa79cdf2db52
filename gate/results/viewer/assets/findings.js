// Why a run ended as it did: its findings, the gravest first.

const FINDINGS_SHOWN_AT_ONCE = 30;

function findingsView(overview) {
  const card = (finding) => findingCard(finding, overview);
  const first = overview.findings.slice(0, FINDINGS_SHOWN_AT_ONCE);
  const rest = overview.findings.slice(FINDINGS_SHOWN_AT_ONCE);
  return el(
    "section.findings",
    {},
    first.length === 0 && remark("The checks that ran found nothing."),
    first.map(card),
    rest.length > 0 && folded(count(rest.length, "more finding"), () => rest.map(card)),
  );
}

function findingCard(finding, overview) {
  const [headline, ...reasons] = finding.message.split("\n");
  const text = finding.check === "critic" ? withLinksToSteps : (plain) => plain;
  const explanation = overview.explanations[finding.rule];
  const origin = separated([
    el("b", {}, finding.waiver ? "waived" : finding.severity),
    el("b", {}, finding.rule),
    placeOf(finding),
    finding.log && linkInRun({ tab: "logs", log: finding.log }, finding.log),
  ]);
  return el(
    `article.finding.${finding.severity}`,
    {},
    el("p", {}, origin),
    el("p", {}, text(headline)),
    reasons.length > 0 && el("pre", {}, text(reasons.join("\n"))),
    finding.example && exampleView(finding.example),
    finding.excerpt.length > 0 && excerptView(finding),
    finding.line && !finding.is_in_diff && remark("This line is not among those that the archive has of the change."),
    finding.waiver && el("p", {}, `Waived by ${finding.waiver}`),
    !finding.waiver && finding.next_step && el("p", {}, el("span.dim", {}, "Next: "), finding.next_step),
    explanation && folded(`What ${finding.rule} means`, () => el("pre.manual", {}, explanation)),
  );
}

function placeOf({ path, line, page, is_in_diff }) {
  if (!path) return null;
  const text = line ? `${path}:${line}` : path;
  if (!page) return el("span", { title: "The archive has no lines of this file." }, text);
  return linkInRun({ page, file: path, line: is_in_diff ? line : null }, text);
}

function excerptView({ excerpt, line }) {
  const rows = excerpt.map((row) => {
    const [, , number] = row;
    return lineView(row, { isMarked: number === line });
  });
  return el("table.diff.excerpt", {}, rows);
}

function exampleView({ code, before, after }) {
  const row = (title, text) => el("tr", {}, el("th", {}, title), el("td", {}, el("pre", {}, text)));
  return el("table.facts.example", {}, row("Code", code), row("Before", before), row("After", after));
}

// The critic names its evidence as "step 4" or "steps 3, 4".
function withLinksToSteps(text) {
  const pieces = text.split(/(?<=\bsteps? (?:\d+, )*)(\d+)/i);
  return pieces.map((piece, index) => (index % 2 ? linkToStep(piece) : piece));
}

function linkToStep(number) {
  return link({ ...TOP_OF_RUN, tab: "transcript", step: number }, { "aria-label": `Step ${number}` }, number);
}
