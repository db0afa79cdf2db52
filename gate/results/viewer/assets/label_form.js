// The buttons and fields that label the open run, and the notices about labels that were not saved.

class LabelForm {
  #labels;
  #summary = null;
  #right = this.#button(() => this.judge("right"));
  #wrong = this.#button(() => this.judge(this.wrongJudgement));
  #fields = { cause: this.#field("cause", "Cause (c)"), note: this.#field("note", "Note (n)") };
  #state = el("span.dim", { role: "status" });
  // While somebody types: the run, the field, and the edit that it had before.
  #typing = null;
  // What Escape last took away.
  #cancelled = null;

  constructor(labels) {
    this.#labels = labels;
    const { cause, note } = this.#fields;
    this.element = el("div.labelling", { hidden: true }, this.#right, this.#wrong, cause, note, this.#state);
    labels.addEventListener("change", (event) => event.detail === this.#summary?.id && this.#draw());
  }

  get wrongJudgement() {
    return this.#summary?.verdict === "passed" ? "missed" : "false-alarm";
  }

  // It needs only the list's summary, so that keys pressed before the run has loaded reach the right run.
  show(summary) {
    if (summary?.id !== this.#summary?.id) {
      this.#finishTyping();
      if (this.element.contains(document.activeElement)) document.activeElement.blur();
    }
    this.#summary = summary;
    this.element.hidden = !summary;
    if (summary) this.#draw();
  }

  judge(judgement) {
    if (!this.#summary) return;
    this.#labels.edit(this.#summary.id, "judgement", judgement);
    this.#labels.save(this.#summary.id);
  }

  focus(name) {
    const field = this.#fields[name];
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  }

  #button(judge) {
    const click = (event) => {
      const isOn = event.currentTarget.ariaPressed === "true";
      // A button that kept the focus after a click would take the space bar for another click.
      if (event.detail > 0) event.currentTarget.blur();
      if (isOn) this.judge(null);
      else judge();
    };
    return el("button", { type: "button", click });
  }

  #field(name, placeholder) {
    const input = (event) => this.#type(name, event.target.value);
    const keydown = (event) => this.#finishByKey(event);
    const blur = () => this.#finishTyping();
    return el("textarea", { name, placeholder, "aria-label": name, rows: 1, input, keydown, blur });
  }

  #type(field, text) {
    const run = this.#summary.id;
    this.#typing ??= { run, field, before: this.#labels.editsOf(run)[field] };
    this.#cancelled = null;
    this.#labels.edit(run, field, text);
  }

  #finishByKey(event) {
    const isEnter = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || !(isEnter || event.key === "Escape")) return;
    event.preventDefault();
    if (!isEnter) this.#cancelTyping();
    event.target.blur();
  }

  #finishTyping() {
    if (this.#typing) this.#labels.save(this.#typing.run);
    this.#typing = null;
  }

  #cancelTyping() {
    if (!this.#typing) return;
    const { run, field, before } = this.#typing;
    this.#cancelled = { run, field, text: this.#fields[field].value };
    this.#typing = null;
    this.#labels.setEdit(run, field, before);
    if (before) this.#labels.save(run);
  }

  #restore() {
    const { field, text } = this.#cancelled;
    this.#type(field, text);
    this.focus(field);
  }

  #draw() {
    const label = this.#labels.of(this.#summary.id);
    fill(this.#right, "Gate was right ", el("kbd", {}, "r"));
    fill(this.#wrong, this.wrongJudgement === "missed" ? "Missed a fault " : "False alarm ", el("kbd", {}, "x"));
    this.#right.ariaPressed = String(label.judgement === "right");
    this.#wrong.ariaPressed = String(label.judgement === this.wrongJudgement);
    for (const [name, field] of Object.entries(this.#fields)) {
      if (field.value !== label[name]) field.value = label[name];
      // It grows with its text.
      field.style.height = "auto";
      field.style.height = `${field.scrollHeight + 2}px`;
    }
    fill(this.#state, this.#stateOf(label));
  }

  #stateOf(label) {
    const run = this.#summary.id;
    if (this.#labels.failures.has(run)) return badge("Not saved", "bad");
    if (this.#typing) return "Enter saves, Escape cancels";
    if (Object.keys(this.#labels.editsOf(run)).length > 0) return "Saving…";
    if (this.#cancelled?.run === run) return button("Restore what I typed", () => this.#restore());
    if (label.isDamaged) return "This run's label is damaged. Label it again.";
    return label.at ? "Saved" : "";
  }
}

// A notice stays, whichever run is open, until its label is saved or discarded.
function failureNotices(labels) {
  const notices = el("div", { role: "alert" });
  let drawn = "";
  function draw() {
    // Drawing again would take a button away between the press and the release of a click.
    const state = JSON.stringify([...labels.failures].map(([run, failure]) => [run, failure, labels.editsOf(run)]));
    if (state === drawn) return;
    drawn = state;
    fill(
      notices,
      [...labels.failures].map(([run, failure]) => failureNotice(labels, run, failure)),
    );
  }
  labels.addEventListener("change", draw);
  draw();
  return notices;
}

function failureNotice(labels, run, { reason }) {
  const title = el(
    "p",
    {},
    el("b", {}, "Not saved: "),
    "the label of ",
    linkInRun({ run, trends: null }, run),
    `. ${reason}`,
  );
  const quote = (whose, field, value) => el("p.task", {}, `${whose} ${field}: ${value || "none"}`);
  const clashes = labels.clashes(run);
  if (clashes.length === 0) {
    const edits = Object.entries(labels.editsOf(run)).map(([field, { value }]) => quote("Your", field, value));
    const choices = [button("Save", () => labels.save(run)), button("Discard", () => labels.discard(run))];
    return el("div.notice", {}, title, edits, choices);
  }

  const both = ({ field, mine, theirs }) => (field === "judgement" ? mine : `${theirs}\n${mine}`);
  const hasText = clashes.some(({ field }) => field !== "judgement");
  return el(
    "div.notice",
    {},
    title,
    clashes.map(({ field, mine, theirs }) => [quote("The newer", field, theirs), quote("Your", field, mine)]),
    hasText && button("Keep both", () => labels.settle(run, both)),
    button("Keep mine", () => labels.settle(run, ({ mine }) => mine)),
    button("Keep the newer", () => labels.settle(run, ({ theirs }) => theirs)),
  );
}
