// The search box, with its suggestions.

const TYPING_PAUSE_MS = 150;

class SearchBox {
  #field = el("input", {
    type: "search",
    name: "search",
    placeholder: "Search tests, files, rules, notes… (/)",
    autocomplete: "off",
    role: "combobox",
    "aria-label": "Search",
    "aria-controls": "suggestions",
    input: () => this.#searchSoon(),
    keydown: (event) => this.#onKey(event),
    blur: () => this.#close(),
  });
  #menu = el("ul.suggestions", { id: "suggestions", role: "listbox", hidden: true });
  element = el("div.search", { role: "search" }, this.#field, this.#menu);
  #suggestions = [];
  #chosen = -1;
  #timer = null;
  // All that is typed at one go makes one entry in the history.
  #hasEntry = false;

  focus() {
    this.#field.focus();
    this.#field.select();
  }

  draw() {
    const isAhead = this.#timer !== null;
    if (!isAhead && this.#field.value.trim() !== (view.search ?? "")) this.#field.value = view.search ?? "";
  }

  suggest(suggestions) {
    if (document.activeElement !== this.#field) return;
    this.#suggestions = suggestions;
    this.#choose(-1);
  }

  #searchSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#search(), TYPING_PAUSE_MS);
    this.#choose(-1);
  }

  #search() {
    clearTimeout(this.#timer);
    this.#timer = null;
    const search = this.#field.value.trim();
    if (search === (view.search ?? "")) return;
    changeFilters({ search }, { replace: this.#hasEntry });
    this.#hasEntry = true;
  }

  #accept(suggestion) {
    if (suggestion) this.#field.value = suggestion.text;
    this.#search();
    this.#field.blur();
  }

  #close() {
    if (this.#timer !== null) this.#search();
    this.#hasEntry = false;
    this.#suggestions = [];
    this.#choose(-1);
  }

  #onKey(event) {
    const actions = {
      ArrowDown: () => this.#choose(Math.min(this.#chosen + 1, this.#suggestions.length - 1)),
      ArrowUp: () => this.#choose(Math.max(this.#chosen - 1, -1)),
      Enter: () => this.#accept(this.#suggestions[this.#chosen]),
      Escape: () => this.#field.blur(),
    };
    if (event.isComposing || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  #choose(position) {
    this.#chosen = position;
    const options = this.#suggestions.map((suggestion, index) => {
      // A click would come too late, after the field has lost the focus and closed the menu.
      const mousedown = (event) => {
        event.preventDefault();
        this.#accept(suggestion);
      };
      const attributes = {
        id: `suggestion-${index}`,
        role: "option",
        "aria-selected": String(index === position),
        mousedown,
      };
      return el("li", attributes, el("span.clip", {}, suggestion.text), el("span.dim", {}, suggestion.kind));
    });
    fill(this.#menu, options);
    this.#menu.hidden = options.length === 0;
    this.#field.ariaExpanded = String(options.length > 0);
    this.#field.setAttribute("aria-activedescendant", options[position]?.id ?? "");
  }
}
