// The menus that choose among the runs.

// These have no menu. A link sets them, as a rule's row in the trends does.
const EXACT_FILTERS = ["rule", "model", "branch", "until"];
const FILTERS = ["search", "verdict", "label", "since", "agent", ...EXACT_FILTERS];

function filterQuery() {
  const chosen = FILTERS.filter((name) => view[name]).map((name) => [name, view[name]]);
  return new URLSearchParams(chosen).toString();
}

// The open run may not be among those that the new filters choose.
function changeFilters(changes, options) {
  go({ ...changes, ...TOP_OF_RUN, run: null }, options);
}

class FilterMenus {
  #menus = {
    verdict: new Menu("verdict", "Any verdict", VERDICTS),
    label: new Menu("label", "Any label", { none: "unlabelled", any: "labelled", ...JUDGEMENTS }),
    agent: new Menu("agent", "Any agent", {}),
    since: new Menu("since", "Any time", { "24h": "Last day", "7d": "Last week", "30d": "Last 30 days" }),
  };
  #exact = el("p.choices");
  element = el(
    "div",
    {},
    el(
      "div.menus",
      {},
      Object.values(this.#menus).map((menu) => menu.element),
    ),
    this.#exact,
  );

  offerAgents(agents) {
    for (const agent of agents) this.#menus.agent.offer(agent, agent);
  }

  draw() {
    for (const [name, menu] of Object.entries(this.#menus)) menu.select(view[name] ?? "");
    const chosen = EXACT_FILTERS.filter((name) => view[name]);
    fill(
      this.#exact,
      chosen.map((name) => button(`${name}: ${view[name]} ✕`, () => changeFilters({ [name]: null }))),
    );
  }
}

// A browser takes every letter typed in a menu as the start of a choice, also long after the choice was made.
// This one takes letters only while they spell a choice. The others are the page's shortcuts.
class Menu {
  // The letters since the person came to the menu. Null once a choice was made in another way.
  #spelled = null;
  #isSpelling = false;

  constructor(name, anyText, choices) {
    const change = () => {
      if (!this.#isSpelling) this.#spelled = null;
      changeFilters({ [name]: this.element.value });
    };
    const focus = (event) => {
      // With no element that the focus came from, it is only the window that is back in front.
      if (event.relatedTarget) this.#spelled = "";
    };
    const keydown = (event) => this.#spell(event);
    const pointerdown = () => (this.#isSpelling = false);
    this.element = el("select", { name, "aria-label": name, change, focus, keydown, pointerdown });
    this.offer("", anyText);
    for (const [value, text] of Object.entries(choices)) this.offer(value, text);
  }

  offer(value, text) {
    const isOffered = [...this.element.options].some((option) => option.value === value);
    if (!isOffered) this.element.append(el("option", { value }, text));
  }

  // An address may name a value that the menu lacks, such as a date.
  select(value) {
    this.offer(value, value);
    this.element.value = value;
  }

  #spell(event) {
    const spelled = this.#spelled + event.key.toLowerCase();
    const spellsChoice = [...this.element.options].some((option) => option.text.toLowerCase().startsWith(spelled));
    this.#isSpelling = this.#spelled !== null && event.key.length === 1 && spellsChoice;
    if (this.#isSpelling) {
      this.#spelled = spelled;
      event.stopPropagation();
    }
  }
}
