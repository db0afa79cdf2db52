// The page of `archive export --format html`: one run, with all its parts in the file.

function showExport() {
  const parts = JSON.parse(document.getElementById("embedded").textContent);
  const { judgement, cause, note, by } = parts.overview.label ?? {};
  const label = separated([JUDGEMENTS[judgement], cause, note]);
  const runView = new RunView(label.length > 0 && el("p.task", {}, "Label: ", label, ` (${by})`));
  const show = () => runView.show(parts.overview, async (path) => parts[path]);

  document.body.append(el("main.alone", {}, runView.element));
  addEventListener("viewchange", show);
  addEventListener("keydown", (event) => {
    const tab = TABS[event.key - 1];
    if (tab && isShortcut(event)) goToTab(tab);
  });
  show();
}

showExport();
