// Shortcuts. A key acts on what the keys before it led to, however fast they come.

const EDITING_KEYS = ["Enter", "Escape", "Backspace"];

class Keyboard {
  #shortcuts;
  #onDropped;
  #loads = 0;
  #heldKeys = [];

  // `onDropped` is given the keys that were held for a load that failed.
  constructor(shortcuts, onDropped) {
    this.#shortcuts = shortcuts;
    this.#onDropped = onDropped;
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  // While it is not known which run a key is meant for, the keys wait.
  async holdUntil(load) {
    this.#loads += 1;
    try {
      await load;
    } catch (error) {
      const keys = this.#heldKeys.splice(0);
      if (keys.length > 0) this.#onDropped(keys);
      throw error;
    } finally {
      this.#loads -= 1;
    }
    while (this.#loads === 0 && this.#heldKeys.length > 0) this.#replay(this.#heldKeys.shift());
  }

  #onKey(event) {
    if (!isShortcut(event)) return;
    const continuesHeldKeys = this.#heldKeys.length > 0 && (event.key.length === 1 || EDITING_KEYS.includes(event.key));
    if (continuesHeldKeys || (this.#loads > 0 && this.#shortcuts[event.key])) {
      event.preventDefault();
      this.#heldKeys.push(event.key);
    } else if (this.#shortcuts[event.key]) {
      event.preventDefault();
      this.#act(event.key);
    }
  }

  #act(key) {
    // A menu or button that kept the focus would take the keys that scroll.
    document.activeElement.blur();
    this.#shortcuts[key]?.();
  }

  #replay(key) {
    const field = document.activeElement;
    if (!field.matches("input, textarea")) {
      this.#act(key);
    } else if (key === "Enter" || key === "Escape") {
      field.dispatchEvent(new KeyboardEvent("keydown", { key }));
    } else {
      const start = key === "Backspace" ? Math.max(0, field.selectionEnd - 1) : field.selectionStart;
      field.setRangeText(key === "Backspace" ? "" : key, start, field.selectionEnd, "end");
      field.dispatchEvent(new Event("input"));
    }
  }
}
