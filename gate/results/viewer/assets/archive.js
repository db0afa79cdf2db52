// The page of `archive serve`: the list on the left, and the open run or the trends on the right.

const POLL_MS = 2000;
// A link to a run further back than this opens it, but does not page the list down to it.
const MOST_PAGES_TO_A_RUN = 10;
const SIDE_BY_SIDE = matchMedia("(min-width: 801px)");

class ArchivePage {
  #labels = new Labels();
  #list = new RunList(this.#labels);
  #search = new SearchBox();
  #menus = new FilterMenus();
  #form = new LabelForm(this.#labels);
  #runView = new RunView(this.#form.element);
  #keyboard = new Keyboard(this.#shortcuts(), (keys) => this.#tellOfDroppedKeys(keys));
  #project = el("span.dim");
  #unreadable = el("div");
  #otherView = el("div");
  #connection = el("div", { role: "alert" });
  #notices = el("div.notices", {}, this.#connection, failureNotices(this.#labels));
  // The run that is open: its id, and the promise of its overview.
  #open = null;
  // It changes with the archive. Null after a request got no answer, so that the next poll catches up.
  #stamp = null;

  async start() {
    this.#layOut();
    this.#list.addEventListener("page", (event) => this.#showAround(event.detail));
    this.#list.addEventListener("more", () => this.#whileLoading(this.#list.loadMore()));
    addEventListener("viewchange", () => this.#showView());
    // Pasting a link with the key over this page's address does not load the page again.
    addEventListener("hashchange", () => this.#whileLoading(this.#enter()));
    addEventListener("beforeunload", (event) => this.#labels.hasEdits && event.preventDefault());
    await this.#whileLoading(this.#enter());
    this.#watch();
  }

  async #enter() {
    await takeKeyFromLink();
    this.#stamp = (await ask("changes")).stamp;
    this.#showView();
  }

  #layOut() {
    const title = el("h1", {}, "verify-gate ", this.#project);
    const top = el(
      "div.top",
      {},
      title,
      button(["Trends ", el("kbd", {}, "t")], () => this.#toggleTrends()),
    );
    const controls = el("div.controls", {}, top, this.#search.element, this.#menus.element, this.#unreadable);
    const back = link({ ...TOP_OF_RUN, run: null, trends: null }, { class: "back" }, "← All runs");
    const main = el("main", { tabindex: -1 }, back, this.#runView.element, this.#otherView);
    // The keys that scroll then move the run, and not the list.
    this.#list.element.addEventListener(
      "click",
      (event) => event.target.closest("a") && main.focus({ preventScroll: true }),
    );
    document.body.classList.add("archive");
    document.body.append(el("aside", {}, controls, this.#list.element, shortcutHelp()), main, this.#notices);
  }

  #showView() {
    this.#search.draw();
    this.#menus.draw();
    if (filterQuery() === this.#list.query) this.#showChosen();
    else this.#whileLoading(this.#openList());
  }

  async #openList() {
    const list = this.#list;
    let isCurrent = true;
    try {
      isCurrent = await list.open(filterQuery());
    } finally {
      if (isCurrent) this.#showChosen();
    }
    if (isCurrent && this.#open) await this.#pageDownTo(this.#open);
  }

  async #pageDownTo({ id, overview }) {
    const list = this.#list;
    if (list.find(id)) return;
    const summary = (await overview.catch(() => null))?.summary;
    for (let page = 1; summary && page < MOST_PAGES_TO_A_RUN; page++) {
      if (list.hasMore && isNewer(list.runs.at(-1), summary)) await list.loadMore();
    }
    list.scrollToChosen();
  }

  #showChosen() {
    const [first] = this.#list.runs;
    if (first && !view.run && !view.trends && SIDE_BY_SIDE.matches) return go({ run: first.id }, { replace: true });

    const showsRun = Boolean(view.run) && !view.trends;
    document.body.dataset.shows = view.run || view.trends ? "detail" : first ? "list" : "nothing";
    this.#runView.element.hidden = !showsRun;
    this.#list.markChosen();
    fill(this.#otherView);
    if (showsRun) return this.#chooseRun(view.run);

    this.#open = null;
    this.#form.show(null);
    document.title = separated([view.trends && "Trends", this.#project.textContent, "verify-gate"]).join("");
    if (view.trends) this.#showTrends();
    else if (!first && this.#list.query !== null) fill(this.#otherView, emptyView());
  }

  #chooseRun(id) {
    if (this.#open?.id === id) return this.#showRun(id);
    const summary = this.#list.find(id);
    this.#open = { id, overview: this.#readOverview(id) };
    this.#runView.showOnly(summary);
    this.#form.show(summary);
    this.#list.scrollToChosen();
    const showing = this.#showRun(id);
    // A run that is not in the list cannot be labelled until it has loaded.
    if (!summary) this.#whileLoading(showing);
  }

  async #showRun(id) {
    const open = this.#open;
    try {
      const overview = await open.overview;
      if (open !== this.#open) return;
      document.title = separated([verdictOf(overview.summary).text, id, overview.project]).join("");
      this.#form.show(overview.summary);
      this.#runView.show(overview, (path) => ask(`runs/${encodeURIComponent(id)}/${encodeURI(path)}`));
    } catch (error) {
      if (open !== this.#open) return;
      open.hasFailed = true;
      if (!(error instanceof Refusal)) this.#stamp = null;
      this.#runView.showProblem(error);
    }
  }

  async #readOverview(id) {
    const askedAt = performance.now();
    const overview = await ask(`runs/${encodeURIComponent(id)}/overview`);
    this.#labels.learn(overview.summary, askedAt);
    return overview;
  }

  async #showTrends() {
    const address = addressWith({});
    try {
      const stats = await ask(`stats?${filterQuery()}&${new URLSearchParams({ by: view.trends })}`);
      if (address === addressWith({})) fill(this.#otherView, trendsView(stats));
    } catch (error) {
      this.#tellOf(error);
    }
  }

  // What comes with each page of the list.
  #showAround({ project, agents, suggestions, unreadable }) {
    fill(this.#project, project);
    this.#menus.offerAgents(agents);
    this.#search.suggest(suggestions);
    const problems = () => unreadable.map((problem) => el("p", {}, problem));
    fill(
      this.#unreadable,
      unreadable.length > 0 && folded(`${count(unreadable.length, "file")} cannot be read`, problems),
    );
    fill(this.#connection);
  }

  #shortcuts() {
    const form = this.#form;
    const tabs = TABS.map((tab, index) => [index + 1, () => this.#open && goToTab(tab)]);
    return {
      j: () => this.#move(1),
      k: () => this.#move(-1),
      r: () => form.judge("right"),
      x: () => form.judge(form.wrongJudgement),
      u: () => form.judge(null),
      c: () => form.focus("cause"),
      n: () => form.focus("note"),
      t: () => this.#toggleTrends(),
      "/": () => this.#focusSearch(),
      ...Object.fromEntries(tabs),
    };
  }

  #move(step) {
    const list = this.#list;
    const position = list.runs.findIndex((run) => run.id === view.run);
    const next = position < 0 ? list.runs[0] : list.runs[position + step];
    if (next) go({ ...TOP_OF_RUN, tab: view.tab, run: next.id, trends: null });
    else if (step > 0 && list.hasMore) this.#whileLoading(list.loadMore().then(() => this.#move(step)));
  }

  #toggleTrends() {
    go({ trends: view.trends ? null : PERIODS[0] });
  }

  #focusSearch() {
    if (!SIDE_BY_SIDE.matches) go({ ...TOP_OF_RUN, run: null, trends: null });
    this.#search.focus();
  }

  #whileLoading(load) {
    return this.#keyboard.holdUntil(load).catch((error) => this.#tellOf(error));
  }

  #tellOf(error) {
    if (!(error instanceof Refusal)) this.#stamp = null;
    if (this.#connection.textContent !== error.message) fill(this.#connection, el("p.notice", {}, error.message));
  }

  #tellOfDroppedKeys(keys) {
    const typed = keys.filter((key) => key.length === 1).join("");
    const notice = el(
      "div.notice",
      { role: "alert" },
      el("p", {}, `The run did not load, so these keys did nothing: ${typed}`),
    );
    notice.append(button("Close", () => notice.remove()));
    this.#notices.append(notice);
  }

  async #watch() {
    try {
      if (!document.hidden) await this.#catchUp();
    } catch (error) {
      this.#tellOf(error);
    }
    setTimeout(() => this.#watch(), POLL_MS);
  }

  async #catchUp() {
    const { stamp } = await ask("changes");
    this.#labels.saveWhatNeverArrived();
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    if (this.#list.query !== null) await this.#list.refresh();
    if (this.#open?.hasFailed) this.#open = null;
    // An open run is not drawn again, since that would lose the reader's place. Only its label can have changed.
    if (this.#open && this.#list.query !== null) await this.#readOverview(this.#open.id);
    else this.#showView();
  }
}

function emptyView() {
  if (filterQuery()) {
    const none = Object.fromEntries(FILTERS.map((name) => [name, null]));
    return remark("No run matches. ", link(none, {}, "Show all runs"));
  }
  return [
    el("h2", {}, "No runs yet"),
    el("p", {}, "Make a first one in this repository. It will show here as soon as it ends."),
    el("pre.manual", {}, "verify-gate run       # check the working tree\nverify-gate install   # check every push"),
  ];
}

function shortcutHelp() {
  const shortcuts = { "j k": "move", "1 2 3": "tabs", u: "take a label back" };
  return el(
    "footer.dim",
    {},
    Object.entries(shortcuts).map(([keys, action]) => [el("kbd", {}, keys), ` ${action} `]),
  );
}

new ArchivePage().start();
