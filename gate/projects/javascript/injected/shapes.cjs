// Describes a value as JSON that is the same for values that a user could not tell apart.
"use strict";

const { inspect, isDeepStrictEqual, types } = require("node:util");
const vm = require("node:vm");
const { isPlainObject } = require("./values.cjs");

const MOST_NODES = 400;
const DEEPEST = 6;
const LONGEST_TEXT = 3000;
const ITEMS_TAKEN = 30;
const UNDESCRIBED = { type: null };
// A pinned test prints a value with the same options.
const printed = (value) => inspect(value, { depth: 6, compact: true, breakLength: Infinity });

/** The first items of an iterator. */
class Taken extends Array {}

/** A generator has done nothing until it is run. */
function settled(value) {
  if (typeof value?.next !== "function") return value;
  if (value[Symbol.asyncIterator]) return takenLater(value);
  if (value[Symbol.iterator]?.() !== value) return value;
  const items = new Taken();
  for (const item of value) if (items.push(item) === ITEMS_TAKEN) break;
  return items;
}

async function takenLater(iterator) {
  const items = new Taken();
  for await (const item of iterator) if (items.push(item) === ITEMS_TAKEN) break;
  return items;
}

class Describer {
  constructor(top, privateFields) {
    this.top = top;
    this.privateFields = new Set(privateFields);
  }

  /** Without what differs between two checkouts. Half of a surrogate pair cannot be sent as it is. */
  text(text) {
    const short = text.slice(0, 4 * LONGEST_TEXT).replaceAll(this.top, ".").slice(0, LONGEST_TEXT);
    return short.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  }

  shape(value) {
    this.nodes = 0;
    return this.shapeAt(value, 0);
  }

  shown(value) {
    if (value instanceof Taken) return `an iterator of ${this.shown([...value])}`;
    return this.text(value instanceof Error ? String(value) : printed(value));
  }

  isPrintable(value) {
    return this.shown(value) === printed(value);
  }

  /** Code for an equal value, or "" if there is none. */
  literal(value) {
    try {
      const code = this.shown(value);
      if (Object(value) !== value && code.length < 1000) return typeof value !== "symbol" && code === printed(value) ? code : "";
      return isDeepStrictEqual(structuredClone(vm.runInNewContext(`(${code})`, {}, { timeout: 200 })), value) ? code : "";
    } catch {
      return "";
    }
  }

  shapeAt(value, depth) {
    this.nodes += 1;
    if (typeof value === "string") return this.text(value);
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (Object(value) !== value) return value === undefined ? { type: "undefined" } : { type: typeof value, text: this.text(String(value)) };
    if (typeof value === "function" || depth > DEEPEST || this.nodes > MOST_NODES) return UNDESCRIBED;
    if (value instanceof Taken) return { type: "iterator", items: this.each(value, depth) };
    if (Array.isArray(value)) return this.each(value, depth);
    if (!isPlainObject(value)) return this.instance(value, depth);
    // Two objects are equal in any order.
    const keys = Object.keys(value).sort().slice(0, MOST_NODES);
    return { type: "Object", items: keys.map((key) => [this.text(key), this.shapeAt(value[key], depth + 1)]) };
  }

  each(values, depth) {
    const shapes = [];
    for (const value of values) if (shapes.push(this.shapeAt(value, depth + 1)) === MOST_NODES) break;
    return shapes;
  }

  instance(value, depth) {
    // A class that is not exported may be renamed without anyone noticing, so only a built-in one is named.
    const name = value.constructor?.name;
    const shape = { type: name && name in globalThis ? name : null };
    if (types.isMap(value) || types.isSet(value) || types.isTypedArray(value)) return { ...shape, items: this.each(value, depth) };
    if (types.isDate(value)) return { ...shape, text: String(value.toJSON()) };
    if (typeof value.toString === "function" && value.toString !== Object.prototype.toString) shape.text = this.textOf(value);
    const isPublic = (key) => !key.startsWith("_") && !this.privateFields.has(key);
    const keys = Object.keys(value).filter(isPublic).slice(0, MOST_NODES);
    for (const key of keys) shape[`.${key}`] = this.shapeAt(value[key], depth + 1);
    return shape;
  }

  textOf(value) {
    try {
      return this.text(String(value));
    } catch (error) {
      return `throws ${error?.name}`;
    }
  }
}

module.exports = { Describer, settled };
