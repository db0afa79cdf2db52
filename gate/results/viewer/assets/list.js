// The runs that the filters choose, newest first. A run keeps its row when a label takes it out of the filter.

class RunList extends EventTarget {
  // The filters that the rows are for, or will be once they have loaded.
  query = null;
  runs = [];
  hasMore = false;
  #labels;
  #rows = new Map();
  #list = el("ul.runs");
  #foot = el("div.foot");
  element = el("nav.list", { "aria-label": "Runs" }, this.#list, this.#foot);

  constructor(labels) {
    super();
    this.#labels = labels;
    labels.addEventListener("change", (event) => this.#drawLabel(event.detail));
  }

  find(id) {
    return this.runs.find((run) => run.id === id);
  }

  // False if other filters were chosen meanwhile.
  async open(query) {
    this.query = query;
    try {
      const page = await this.#fetch();
      if (page) this.#startWith(page);
      return Boolean(page);
    } catch (error) {
      // The old rows must not pass for the new filters' runs.
      this.query = null;
      this.#startWith({ runs: [], more: false });
      throw error;
    }
  }

  async loadMore() {
    const last = this.runs.at(-1);
    const page = await this.#fetch({ older_than: `${last.started} ${last.id}` });
    if (!page) return;
    this.hasMore = page.more;
    this.#add(page.runs);
  }

  // Takes in the runs that have arrived, and the labels that have changed.
  async refresh() {
    const page = await this.#fetch();
    if (!page) return;
    const leavesGap = page.more && (this.runs.length === 0 || isNewer(page.runs.at(-1), this.runs[0]));
    const last = this.runs.at(-1);
    if (leavesGap) {
      this.#startWith(page);
    } else if (page.more) {
      // Runs beyond the last row wait for More.
      this.hasMore ||= !isNewer(page.runs.at(-1), last);
      this.#add(page.runs.filter((run) => isNewer(run, last)));
    } else {
      this.hasMore = false;
      this.#add(page.runs);
    }
  }

  markChosen() {
    this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.#rows.get(view.run)?.setAttribute("aria-current", "true");
  }

  scrollToChosen() {
    const row = this.#rows.get(view.run);
    if (!row) return;
    // scrollIntoView would move the whole page too.
    const [frame, box] = [this.element.getBoundingClientRect(), row.getBoundingClientRect()];
    this.element.scrollTop += Math.min(box.top - frame.top, Math.max(0, box.bottom - frame.bottom));
  }

  async #fetch(more = {}) {
    const [query, askedAt] = [this.query, performance.now()];
    const page = await ask(`runs?${query}&${new URLSearchParams(more)}`);
    if (query !== this.query) return null;
    for (const run of page.runs) this.#labels.learn(run, askedAt);
    this.dispatchEvent(new CustomEvent("page", { detail: page }));
    return page;
  }

  #startWith(page) {
    this.runs = [];
    this.hasMore = page.more;
    this.#rows.clear();
    fill(this.#list);
    this.#add(page.runs);
  }

  #add(runs) {
    for (const run of runs.filter((each) => !this.#rows.has(each.id))) {
      const position = this.runs.findLastIndex((other) => isNewer(other, run)) + 1;
      const row = rowView(run);
      this.runs.splice(position, 0, run);
      this.#rows.set(run.id, row);
      this.#list.insertBefore(row, this.#list.children[position] ?? null);
      this.#drawLabel(run.id);
    }
    const more = button("More", () => this.dispatchEvent(new Event("more")));
    fill(
      this.#foot,
      el("span.dim", {}, count(this.runs.length, "run"), this.hasMore && " so far"),
      this.hasMore && more,
    );
    this.markChosen();
  }

  #drawLabel(id) {
    const place = this.#rows.get(id)?.querySelector(".label");
    if (!place) return;
    const { judgement, note, isDamaged } = this.#labels.of(id);
    if (this.#labels.failures.has(id)) fill(place, badge("not saved", "bad"));
    else if (isDamaged) fill(place, JUDGEMENTS[judgement] ?? "damaged label");
    else fill(place, JUDGEMENTS[judgement] ?? (note && "note"));
  }
}

function isNewer(run, other) {
  return run.started === other.started ? run.id > other.id : run.started > other.started;
}

function headlineOf({ headline, path }) {
  return path && !headline.includes(path) ? `${path}: ${headline}` : headline;
}

function rowView(run) {
  const content = [
    el("div", {}, el("span.label"), verdictBadge(run), " ", rulesOf(run)),
    el("div.headline", {}, headlineOf(run)),
    el("div.dim.clip", {}, separated([when(run.started), run.agent, run.branch])),
  ];
  return el("li", {}, link({ ...TOP_OF_RUN, run: run.id, trends: null }, {}, content));
}
