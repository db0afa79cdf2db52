"use strict";
// Making elements. Text from a run is untrusted, and only ever becomes a text node.

const SVG_TAGS = ["svg", "rect", "line", "text", "title"];
// These would make a line of code read in another order than it runs.
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;

// `name` is a tag with its classes, such as "p.dim". An attribute that is a function listens for that event.
function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const isSvg = SVG_TAGS.includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.addEventListener(key, value);
    } else if (isPresent(value)) {
      node.setAttribute(key, value === true ? "" : value);
    }
  }
  return fill(node, children);
}

// Replaces a node's children. They may be nested in arrays, and null, false and "" are left out.
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (isPresent(child) && child !== "") {
      node.append(child instanceof Node ? child : withMarksShown(String(child)));
    }
  }
  return node;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

function withMarksShown(text) {
  return text.replace(DIRECTION_MARKS, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

function button(text, click) {
  return el("button", { type: "button", click }, text);
}

function remark(...text) {
  return el("p.remark", {}, text);
}

function separated(items, separator = " · ") {
  return items.filter(Boolean).flatMap((item, index) => (index ? [separator, item] : [item]));
}

// `draw` is called only when somebody opens it, since it may make thousands of rows.
function folded(title, draw) {
  const content = el("div");
  return el("details", { toggle: () => fill(content, draw()) }, el("summary", {}, title), content);
}

function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

function percent(share) {
  return isPresent(share) ? `${Math.round(100 * share)}%` : "–";
}

function when(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function firstLine(text) {
  return text.split("\n", 1)[0];
}
