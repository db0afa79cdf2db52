// The runs' labels, and the edits to them. An edit is kept until the server has it, or the person discards it.

const NO_LABEL = { judgement: null, cause: "", note: "" };

class Labels extends EventTarget {
  // By run: the label that the server last gave.
  #stored = new Map();
  // By run and field: {value, seen, isFinished}. `seen` is the value that the person meant to replace.
  #edits = {};
  #drafts = new Drafts();
  // By run: when its last save ended.
  #savedAt = new Map();
  // Saves go one at a time, so that they arrive in order.
  #saving = Promise.resolve();
  // By run: {reason, theirs, isOffline}. `theirs` is a label that someone else saved meanwhile.
  failures = new Map();

  constructor() {
    super();
    this.#drafts.recover((edits) => this.#adopt(edits));
  }

  // As the person sees it: with their edits.
  of(run) {
    const edited = Object.entries(this.editsOf(run)).map(([field, edit]) => [field, edit.value]);
    return { ...NO_LABEL, ...this.#stored.get(run), ...Object.fromEntries(edited) };
  }

  editsOf(run) {
    return Object.hasOwn(this.#edits, run) ? this.#edits[run] : {};
  }

  get hasEdits() {
    return Object.keys(this.#edits).length > 0;
  }

  // An answer that was asked for before the last save may be out of date.
  learn(summary, askedAt) {
    if (askedAt < (this.#savedAt.get(summary.id) ?? 0)) return;
    const isDamaged = summary.label === "unreadable";
    const judgement = isDamaged ? null : summary.label;
    this.#stored.set(summary.id, { judgement, cause: summary.cause, note: summary.note, isDamaged });
    this.#changed(summary.id);
  }

  edit(run, field, value) {
    const { seen } = this.editsOf(run)[field] ?? { seen: this.of(run)[field] };
    this.setEdit(run, field, { value, seen, isFinished: false });
  }

  // Without `edit`, it takes the field's edit away.
  setEdit(run, field, edit) {
    this.#edits[run] = { ...this.editsOf(run), [field]: edit };
    if (!edit) delete this.#edits[run][field];
    if (Object.keys(this.#edits[run]).length === 0) {
      delete this.#edits[run];
      this.failures.delete(run);
    }
    this.#drafts.keep(this.#edits);
    this.#changed(run);
  }

  save(run) {
    for (const edit of Object.values(this.editsOf(run))) edit.isFinished = true;
    this.#saving = this.#saving.then(() => this.#send(run));
  }

  saveWhatNeverArrived() {
    for (const [run, { isOffline }] of this.failures) {
      if (isOffline) this.#saving = this.#saving.then(() => this.#send(run));
    }
  }

  discard(run) {
    for (const field of Object.keys(this.editsOf(run))) this.setEdit(run, field);
  }

  // The fields that both this person and someone else have changed.
  clashes(run) {
    const theirs = this.failures.get(run)?.theirs;
    if (!theirs) return [];
    const edits = Object.entries(this.editsOf(run));
    const clashing = edits.filter(([field, { seen, value }]) => ![seen, value].includes(theirs[field]));
    return clashing.map(([field, { value }]) => ({ field, mine: value, theirs: theirs[field] }));
  }

  // `choose` is given each clash, and returns the value to keep.
  settle(run, choose) {
    for (const clash of this.clashes(run)) {
      this.setEdit(run, clash.field, { value: choose(clash), seen: clash.theirs });
    }
    this.save(run);
  }

  #adopt(edits) {
    for (const [run, fields] of Object.entries(edits)) {
      this.failures.set(run, { reason: "The page was closed or reloaded first." });
      for (const [field, edit] of Object.entries(fields)) this.setEdit(run, field, this.editsOf(run)[field] ?? edit);
    }
  }

  async #send(run) {
    // The person may be typing in another field by now.
    const edits = Object.entries(this.editsOf(run)).filter(([, edit]) => edit.isFinished);
    if (edits.length === 0) return;
    const body = { seen: {} };
    for (const [field, { value, seen }] of edits) {
      body[field] = value;
      body.seen[field] = seen;
    }
    try {
      this.#noteSaved(run, edits, await ask(`runs/${run}/label`, body));
    } catch (error) {
      const isOffline = !(error instanceof Refusal);
      this.failures.set(run, { reason: error.message, theirs: error.answer?.label, isOffline });
    }
    this.#changed(run);
  }

  #noteSaved(run, sent, label) {
    this.#stored.set(run, label);
    this.#savedAt.set(run, performance.now());
    this.failures.delete(run);
    for (const [field, edit] of sent) {
      const current = this.editsOf(run)[field];
      const isEditedAgain = current && current !== edit;
      this.setEdit(run, field, isEditedAgain ? { ...current, seen: label[field] } : undefined);
    }
  }

  #changed(run) {
    this.dispatchEvent(new CustomEvent("change", { detail: run }));
  }
}
