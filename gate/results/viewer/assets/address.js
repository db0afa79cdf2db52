// The view is the address: the filters, the run, the tab, and the place in that tab.
// Everything that changes the view goes through `go`, so reloading, Back and a copied link all show the same.

const TOP_OF_RUN = { tab: null, page: null, file: null, line: null, log: null, step: null };

let view = viewInAddress();

function viewInAddress() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

function addressWith(changes) {
  const entries = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  return `?${new URLSearchParams(entries)}`;
}

function go(changes, { replace = false } = {}) {
  const address = addressWith(changes);
  const isSame = address === addressWith({});
  view = Object.fromEntries(new URLSearchParams(address));
  try {
    history[replace || isSame ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A browser refuses more than a few hundred a minute, as when `j` is held down. The next one catches up.
  }
  dispatchEvent(new Event("viewchange"));
}

// A real link, so that it can be copied, or opened in another tab.
function link(changes, attributes, ...children) {
  function click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(changes);
  }
  return el("a", { ...attributes, href: addressWith(changes), click }, children);
}

function linkInRun(place, ...children) {
  return link({ ...TOP_OF_RUN, ...place }, {}, children);
}

// The page that the address asks for, if there is one of that number.
function chosenPage(pages, otherwise) {
  const page = Number(view.page);
  return Number.isInteger(page) && page >= 1 && page <= pages ? page : otherwise;
}

function pager(page, pages, placeOf) {
  if (pages < 2) return null;
  const to = (number, text) =>
    number >= 1 && number <= pages && number !== page ? linkInRun(placeOf(number), text) : el("span.dim", {}, text);
  function jump(event) {
    if (event.target.value && event.target.reportValidity())
      go({ ...TOP_OF_RUN, ...placeOf(Number(event.target.value)) });
  }
  const field = el("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page", change: jump });
  const position = el("span", {}, "Page ", field, ` of ${pages}`);
  return el(
    "nav.pager",
    {},
    to(1, "First"),
    to(page - 1, "Previous"),
    position,
    to(page + 1, "Next"),
    to(pages, "Last"),
  );
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => {
  view = viewInAddress();
  dispatchEvent(new Event("viewchange"));
});
