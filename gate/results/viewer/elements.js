"use strict";

// Children that are not nodes become text, so nothing from a run is ever parsed as HTML.
function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const isDrawn = ["svg", "rect", "line", "text", "title"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  for (const child of children.flat(3)) if (child != null && child !== false && child !== "") node.append(child);
  return node;
}

const VERDICTS = { passed: "Passed", blocked: "Blocked", error: "Not verified" };
const JUDGEMENTS = { right: "right", "false-alarm": "false alarm", missed: "missed" };

const oneOf = (value, known) => (known.includes(value) ? value : "");
const verdictBadge = (verdict) => el(`span.badge.${oneOf(verdict, Object.keys(VERDICTS))}`, {}, VERDICTS[verdict]);
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const nothing = (text) => el("p.nothing", {}, text);

function table(titles, rows) {
  const head = el("tr", {}, titles.map((title) => el("th", {}, title)));
  return el("table.figures", {}, head, rows.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell)))));
}
