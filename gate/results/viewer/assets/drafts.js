// Unsaved edits outlast their page. They are stored as they are typed, since a closing page may get no last word.

const DRAFTS_PREFIX = "drafts ";

class Drafts {
  #name = DRAFTS_PREFIX + crypto.randomUUID();

  constructor() {
    // The browser frees this lock when the page is closed, is reloaded or crashes.
    navigator.locks.request(this.#name, () => new Promise(() => {}));
  }

  keep(edits) {
    if (Object.keys(edits).length > 0) localStorage.setItem(this.#name, JSON.stringify(edits));
    else localStorage.removeItem(this.#name);
  }

  // `adopt` is given each other page's edits, once that page is gone.
  recover(adopt) {
    for (const name of Object.keys(localStorage).filter((key) => key.startsWith(DRAFTS_PREFIX))) {
      navigator.locks.request(name, () => {
        adopt(JSON.parse(localStorage.getItem(name) ?? "{}"));
        localStorage.removeItem(name);
      });
    }
  }
}
