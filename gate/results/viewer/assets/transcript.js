// What the agent did, step by step, and what the critic made of it.

const STEP_TITLES = { request: "Was asked", message: "Said", command: "Ran", edit: "Changed", finish: "Finished" };
// Agents name their tools differently, but these words are common to them.
const SEARCHING_TOOLS = /grep|glob|search|find/i;
const READING_TOOLS = /read|view|open|fetch|editor|^cat$|^ls$|list/i;
const ABOUT_THE_SCORE =
  "The score estimates, from 0 to 1 and from the transcript alone, whether the agent succeeded. " +
  "Only that is held against the threshold. A second figure adds what the other checks found, and never blocks.";
const LIKELY = 0.5;
const SHORT_OUTPUT_LINES = 12;

async function transcriptView(overview, readPart) {
  const { last_steps, missing, problem } = overview.transcript;
  if (problem) return remark(problem);
  if (last_steps.length === 0)
    return remark("This run has no transcript. `verify-gate run --trajectory FILE` adds one.");

  const pageOfStep = last_steps.findIndex((last) => Number(view.step) <= last) + 1;
  const page = pageOfStep || chosenPage(last_steps.length, 1);
  const { steps } = await readPart(`steps/${page}`);
  const issues = likelyIssues(overview.run.opinion);
  const paging = () => pager(page, last_steps.length, (number) => ({ tab: "transcript", page: number }));
  return [
    overview.run.opinion && remark(ABOUT_THE_SCORE),
    reasonsView(overview.findings, issues),
    missing > 0 &&
      remark(`The session was too long to keep whole: ${count(missing, "step")} in its middle are missing.`),
    paging(),
    el(
      "ol.timeline",
      {},
      steps.map((step) => stepView(step, issues)),
    ),
    paging(),
  ];
}

// The critic's own summary has the score, the threshold and the rank.
function scoreView(run) {
  const critic = run.checks.find((check) => check.name === "critic");
  if (!run.opinion || !critic) return null;
  const { text, tone } = STATUSES[critic.status];
  return el("p.score", { title: ABOUT_THE_SCORE }, badge(`Critic ${text}`, tone), " ", critic.summary);
}

function likelyIssues(opinion) {
  const likely = Object.entries(opinion?.issues ?? {}).filter(([, chance]) => chance >= LIKELY);
  return likely.map(([name, chance]) => ({
    text: `${name.replaceAll("_", " ")} ${percent(chance)}`,
    steps: opinion.steps[name] ?? [],
  }));
}

function reasonsView(findings, issues) {
  const ofCritic = findings.filter((finding) => finding.check === "critic");
  const stated = ofCritic.map((finding) =>
    el("li", {}, el("b", {}, finding.rule), " ", withLinksToSteps(finding.message)),
  );
  const likely = issues.map(({ text, steps }) => {
    const evidence = steps.length > 0 && [" at step ", separated(steps.map(linkToStep), ", ")];
    return el("li", {}, badge(text, "doubtful"), evidence);
  });
  return el("ul.reasons", {}, stated, likely);
}

function stepView(step, issues) {
  const marks = issues.filter((issue) => issue.steps.includes(step.number));
  const isChosen = String(step.number) === view.step;
  const title = el(
    "p",
    {},
    linkToStep(step.number),
    " ",
    whatWasDone(step),
    " ",
    step.failed && badge("failed", "bad"),
    marks.map((issue) => badge(issue.text, "doubtful")),
  );
  return el(
    `li.${marks.length ? "evidence" : ""}.${step.failed ? "failed" : ""}`,
    { "data-target": isChosen, "aria-current": isChosen && "true" },
    title,
    step.thought && folded("Its reasoning", () => el("pre", {}, step.thought)),
    !["edit", "tool"].includes(step.kind) && step.text && el("pre", {}, step.text),
    step.removed && el("pre.removed", {}, step.removed.replace(/^/gm, "-")),
    step.added && el("pre.added", {}, step.added.replace(/^/gm, "+")),
    step.output && outputView(step, { isOpen: isChosen }),
    step.is_shortened && remark("The archive has only the start and the end of this step's longest text."),
  );
}

function whatWasDone({ kind, text, target }) {
  if (kind === "edit") return [el("b", {}, STEP_TITLES.edit), " ", el("code", {}, text)];
  if (kind !== "tool") return el("b", {}, STEP_TITLES[kind]);
  return [el("b", {}, verbFor(text)), " ", el("code", {}, target), el("span.dim", {}, ` (${text})`)];
}

function verbFor(tool) {
  if (SEARCHING_TOOLS.test(tool)) return "Searched";
  if (READING_TOOLS.test(tool)) return "Read";
  return "Used a tool";
}

function outputView({ output, failed }, { isOpen }) {
  const lines = output.trimEnd().split("\n").length;
  const title = `Output (${count(lines, "line")})`;
  const open = isOpen || (failed && lines <= SHORT_OUTPUT_LINES);
  return el("details", { open }, el("summary", {}, title), el("pre", {}, output));
}
