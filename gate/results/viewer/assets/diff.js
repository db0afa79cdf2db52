// The change, a page at a time, with each finding under its line.

const SIGNS = { added: "+", removed: "-", context: " ", remark: "" };

async function diffView(overview, readPart) {
  const { pages, files, is_broken_off } = overview.diff;
  const page = chosenPage(pages, 1);
  const parts = (await readPart(`diff/${page}`)).files;
  const paging = () => pager(page, pages, (number) => ({ page: number }));
  return el(
    "section",
    { "data-target": Boolean(view.page) && !view.file },
    el("h3", {}, "The change"),
    is_broken_off && remark("The archive keeps the first 5 MB of a patch, and this one was longer."),
    files.length === 0 && remark(whyNoPatch(overview.run)),
    files.length > 1 && folded(count(files.length, "file"), () => el("ul.files", {}, files.map(fileInContents))),
    paging(),
    parts.map((part) => fileView(part, overview.findings)),
    paging(),
  );
}

function whyNoPatch(run) {
  if (run.empty) return "The change is empty.";
  return "No lines were kept. The archive keeps no .env file, and no patch of a run that ended early.";
}

function fileInContents({ path, page, added, removed }) {
  return el("li", {}, linkInRun({ file: path, page }, path), el("span.dim", {}, ` +${added} -${removed}`));
}

function fileView({ path, rows, is_changed, is_continued }, allFindings) {
  const findings = Map.groupBy(
    allFindings.filter((finding) => finding.path === path && finding.is_in_diff),
    (finding) => finding.line,
  );
  // An address cannot hold the stray bytes of a name that is not UTF-8.
  const isChosen = path.toWellFormed() === view.file;
  const lines = rows.map((row) => {
    const [, , number] = row;
    const isTarget = isChosen && String(number) === view.line;
    return [lineView(row, { isTarget }), (findings.get(number) ?? []).map(findingUnderLine)];
  });
  const title = el(
    "h4",
    { "data-target": isChosen && !view.line },
    path,
    is_continued && el("span.dim", {}, " (continued)"),
    !is_changed && el("span.dim", {}, " (these lines are not changed)"),
  );
  return el("section.file", {}, title, el("table.diff", {}, lines));
}

function lineView([kind, oldNumber, newNumber, text], { isTarget = false, isMarked = isTarget }) {
  return el(
    `tr.${kind}`,
    { "data-target": isTarget, "aria-current": isMarked && "true" },
    el("td.number", {}, oldNumber),
    el("td.number", {}, newNumber),
    el("td.code", {}, SIGNS[kind] + text),
  );
}

function findingUnderLine(finding) {
  const note = el(`div.under-line.${finding.severity}`, {}, el("b", {}, finding.rule), " ", firstLine(finding.message));
  return el("tr", {}, el("td", { colspan: 3 }, note));
}
