// One run: its verdict, its tabs, and the place in them that the address names.

const TABS = [
  { name: null, title: "Findings", draw: findingsTab },
  { name: "logs", title: "Logs", draw: logsView },
  { name: "transcript", title: "Transcript", draw: transcriptView },
];

async function findingsTab(overview, readPart) {
  return [findingsView(overview), checksView(overview), await diffView(overview, readPart)];
}

function chosenTab() {
  return TABS.find((tab) => tab.name === view.tab) ?? TABS[0];
}

function goToTab(tab) {
  go({ ...TOP_OF_RUN, tab: tab.name });
}

class RunView {
  #head = el("header");
  #bar = el("div.bar");
  #body = el("div");
  #latestDrawing = 0;

  // `label` stays in place while runs come and go, so that it keeps the focus.
  constructor(label) {
    this.element = el("div.run", {}, this.#head, label, this.#bar, this.#body);
  }

  // For as long as a run loads. The last run's evidence must not stand beside this one's label.
  showOnly(summary) {
    this.#latestDrawing += 1;
    fill(this.#head, summary && headOf(summary));
    fill(this.#bar);
    fill(this.#body);
  }

  showProblem(error) {
    fill(this.#body, el("p.problem", { role: "alert" }, error.message));
  }

  async show(overview, readPart) {
    const drawing = ++this.#latestDrawing;
    const { run, summary } = overview;
    const task = run.origin.task ?? run.origin.description;
    fill(this.#head, headOf(summary), partialNotice(run), task && el("p.task", { tabindex: 0 }, task));
    fill(this.#bar, tabsView(), scoreView(run));
    try {
      const content = await chosenTab().draw(overview, readPart);
      if (drawing !== this.#latestDrawing) return;
      fill(this.#body, content);
      this.#scrollToTarget();
    } catch (error) {
      if (drawing === this.#latestDrawing) this.showProblem(error);
    }
  }

  #scrollToTarget() {
    const target = this.#body.querySelector("[data-target]");
    // The bar stays at the top, and would cover the target.
    document.documentElement.style.scrollPaddingTop = `${this.#bar.offsetHeight + 60}px`;
    scrollTo(0, 0);
    target?.scrollIntoView({ block: target.dataset.target === "end" ? "nearest" : "start" });
  }
}

function headOf(summary) {
  const attempt = summary.attempt && `attempt ${summary.attempt}`;
  const facts = [summary.id, when(summary.started), summary.branch, summary.agent, summary.model, attempt];
  return [el("h2", {}, verdictBadge(summary), " ", rulesOf(summary)), el("p.dim", {}, separated(facts))];
}

function partialNotice(run) {
  if (!run.partial) return null;
  const skipped = run.checks.filter((check) => check.status === "skipped").map((check) => check.name);
  const which = skipped.length > 0 ? ` Skipped: ${skipped.join(", ")}.` : "";
  return el("p.caution", {}, `This run checked only a part, so it cannot verify the change.${which}`);
}

function tabsView() {
  const tabs = TABS.map((tab, index) => {
    const attributes = { "aria-current": tab === chosenTab() && "true", title: `Key ${index + 1}` };
    return link({ ...TOP_OF_RUN, tab: tab.name }, attributes, tab.title);
  });
  return el("nav.choices.tabs", { "aria-label": "Parts of the run" }, tabs);
}

function isShortcut(event) {
  const isTyping = event.target.matches("input, textarea");
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey);
}
