// The logs, one at a time and a page at a time.

async function logsView(overview, readPart) {
  const names = Object.keys(overview.logs);
  if (names.length === 0) return remark("This run started no command.");

  const failing = overview.findings.filter((finding) => finding.severity === "error").map((finding) => finding.log);
  const name = [view.log, ...failing, "tests.log", ...names].find((each) => names.includes(each));
  const pages = overview.logs[name];
  // A runner names its failures last.
  const opensAtEnd = failing.includes(name) && !view.page;
  const page = chosenPage(pages, opensAtEnd ? pages : 1);
  const { text } = await readPart(`logs/${name}/${page}`);

  function logLink(log) {
    const attributes = { "aria-current": log === name && "true", class: failing.includes(log) && "failing" };
    return link({ ...TOP_OF_RUN, tab: "logs", log }, attributes, log);
  }
  const paging = () => pager(page, pages, (number) => ({ tab: "logs", log: name, page: number }));
  return [
    el("nav.choices", { "aria-label": "Logs" }, names.map(logLink)),
    paging(),
    el("section.file", {}, el("h4", {}, name), el("pre.log", {}, text.replace(/^\n+/, "") || "It printed nothing.")),
    paging(),
    el("div", { "data-target": opensAtEnd && "end" }),
  ];
}
