// The list, the keyboard and the server; or one embedded run.

const isTyping = (event) => event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;

function showEmbedded(details) {
  const main = document.body.appendChild(el("main.alone"));
  const { judgement, cause, note } = details.label || {};
  const label = judgement && el("p", {}, `Label: ${[JUDGEMENTS[judgement], cause, note].filter(Boolean).join(" · ")}`);
  const show = (tab) => main.replaceChildren(...runView(details, tab, show, label));
  show(0);
  addEventListener("keydown", (event) => TABS[event.key - 1] && !isTyping(event) && show(event.key - 1));
}

function showArchive() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key") || sessionStorage.getItem("key") || "";
  sessionStorage.setItem("key", key);
  history.replaceState(null, "", "/");
  const state = { runs: [], more: false, at: -1, tab: 0, details: null, trends: false, period: "day" };
  const [list, main, status, title] = [el("ul.runs"), el("main"), el("div.status", { role: "status" }), el("h1")];
  // One at a time, so that a quick "x j x" labels the runs that were meant.
  let queue = Promise.resolve();
  const act = (task) => () => {
    queue = queue.then(() => status.replaceChildren()).then(task).catch((error) => status.replaceChildren(error.message));
  };

  async function api(path, body) {
    const options = body && { method: "POST", body: JSON.stringify(body) };
    const answer = await fetch(`/api/${path}`, { ...options, headers: { "X-Key": key } });
    const content = await answer.json();
    if (!answer.ok) throw new Error(content.error);
    return content;
  }

  const choice = (name, any, options) => el("select", { name, "aria-label": name }, el("option", { value: "" }, any),
    Object.entries(options).map(([value, text]) => el("option", { value }, text)));
  const filters = el("form", { change: act(reload), submit: (event) => event.preventDefault() },
    choice("verdict", "Any verdict", VERDICTS),
    choice("label", "Any label", { none: "unlabelled", any: "labelled", ...JUDGEMENTS }),
    choice("since", "Any time", { "24h": "Last day", "7d": "Last week", "30d": "Last 30 days" }),
    ["rule", "agent", "model", "branch"].map((name) => el("input", { name, placeholder: name, "aria-label": name })));
  const query = () => new URLSearchParams(new FormData(filters));

  async function loadMore() {
    const page = await api(`runs?${query()}&offset=${state.runs.length}`);
    const known = new Set(state.runs.map((run) => run.id));
    state.runs.push(...page.runs.filter((run) => !known.has(run.id)));
    state.more = page.more;
    title.replaceChildren("verify-gate ", el("span.dim", {}, page.project));
    drawList();
  }

  async function reload() {
    Object.assign(state, { runs: [], at: -1, details: null });
    await loadMore();
    await (state.trends ? drawTrends() : select(0));
  }

  async function select(at) {
    if (at >= state.runs.length && state.more) await loadMore();
    if (!state.runs.length) return main.replaceChildren(nothing("No run matches."));
    Object.assign(state, { at: Math.max(0, Math.min(at, state.runs.length - 1)), trends: false, details: null });
    drawList();
    list.children[state.at].scrollIntoView({ block: "nearest" });
    main.replaceChildren();
    state.details = await api(`runs/${state.runs[state.at].id}`);
    drawRun();
  }

  function drawList() {
    const rows = state.runs.map((run, at) => el("li", { click: act(() => select(at)), "aria-current": at === state.at && "true" },
      el("div", {}, verdictBadge(run.verdict), " ", el("b", {}, run.rules.join(", ")), run.label && el("span.label", {}, JUDGEMENTS[run.label])),
      el("div.clip", {}, run.headline),
      el("div.dim.clip", {}, [when(run.started), run.agent, run.branch].filter(Boolean).join(" · "))));
    list.replaceChildren(...rows, ...(state.more ? [el("li", {}, el("button", { click: act(loadMore) }, "More"))] : []));
  }

  const wrongly = () => (state.details.run.verdict === "passed" ? "missed" : "false-alarm");
  const typed = (name) => main.querySelector(`input[name=${name}]`).value;

  async function label(judgement) {
    const body = { judgement, cause: typed("cause"), note: typed("note") };
    state.details.label = await api(`runs/${state.details.run.id}/label`, body);
    state.runs[state.at].label = judgement;
    drawList();
    for (const button of main.querySelectorAll(".labelling button")) button.setAttribute("aria-pressed", button.value === judgement);
  }

  function drawRun() {
    const { judgement, ...texts } = state.details.label || {};
    const button = (value, shortcut) => el("button", { value, "aria-pressed": String(value === judgement), click: act(() => label(value)) },
      JUDGEMENTS[value], " ", el("kbd", {}, shortcut));
    const field = (name) => el("input", {
      name, value: texts[name], "aria-label": name, placeholder: `${name} (${name[0]})`,
      change: act(() => label(state.details.label?.judgement ?? null)),
    });
    const labelling = el("div.labelling", {}, button("right", "r"), button(wrongly(), "x"), field("cause"), field("note"));
    main.replaceChildren(...runView(state.details, state.tab, showTab, labelling));
  }

  function showTab(tab) {
    state.tab = tab;
    drawRun();
  }

  async function drawTrends() {
    Object.assign(state, { trends: true, details: null });
    const periods = el("nav.tabs", {}, ["day", "week", "month"].map((period) => el("button",
      { "aria-pressed": String(period === state.period), click: act(() => ((state.period = period), drawTrends())) }, period)));
    main.replaceChildren(periods, ...trendsView(await api(`stats?${query()}&by=${state.period}`)));
  }

  const toggleTrends = () => (state.trends ? select(state.at) : drawTrends());
  const onRun = (task) => () => state.details && task();
  const shortcuts = {
    j: () => select(state.at + 1),
    k: () => select(state.at - 1),
    t: toggleTrends,
    r: onRun(() => label("right")),
    x: onRun(() => label(wrongly())),
    u: onRun(() => label(null)),
    ...Object.fromEntries(TABS.map((_, tab) => [tab + 1, onRun(() => showTab(tab))])),
  };
  const fields = { c: "main [name=cause]", n: "main [name=note]", "/": "header [name=rule]" };
  addEventListener("keydown", (event) => {
    if (isTyping(event)) return ["Escape", "Enter"].includes(event.key) && event.target.blur();
    if (fields[event.key]) document.querySelector(fields[event.key])?.focus();
    else if (shortcuts[event.key]) act(shortcuts[event.key])();
    else return;
    event.preventDefault();
  });

  const help = [["j k", "move"], ["r", "right"], ["x", "wrong"], ["u", "unlabel"], ["/", "filter"]];
  document.body.classList.add("archive");
  document.body.append(
    el("header", {}, title, filters, el("button", { click: act(toggleTrends) }, "Trends ", el("kbd", {}, "t"))),
    el("aside", {}, list, el("footer.dim", {}, help.map(([keys, what]) => [el("kbd", {}, keys), ` ${what} `]))),
    main,
    status,
  );
  act(reload)();
}

const embedded = JSON.parse(document.getElementById("embedded").textContent);
if (embedded) showEmbedded(embedded);
else showArchive();
