// Turns an argument into code that builds it again, in the form that the gate's `calls/values.py` reads.
//
// It runs in the middle of a test, so it calls no getter. The value may be from another realm, as all of jest's are.
"use strict";

const { types } = require("node:util");

const MOST_NODES = 300;
const LONGEST_TEXT = 4000;
const LONGEST_CALLBACK = 300;
const WRAPPED_TEXT = /^(?:URL|URLSearchParams|(?:Type|Range|Syntax)?Error)$/;

class NotRecordable extends Error {}

const code = (text) => ({ pieces: [text] });
const form = (start, parts, end = ")") => ({ pieces: [start, end], parts });

function isPlainObject(value) {
  const parent = Object.getPrototypeOf(value);
  return parent === null || (Object.getPrototypeOf(parent) === null && Object.hasOwn(parent, "isPrototypeOf"));
}

/** For the arguments of one call. `known` gives the code of an object whose making was recorded, or nothing. */
class Encoder {
  constructor(known) {
    this.known = known;
    this.nodes = 0;
  }

  each(values) {
    if (values.length > MOST_NODES) throw new NotRecordable();
    return Array.from(values, (value) => this.encode(value));
  }

  list(values) {
    return { kind: "list", parts: this.each(values) };
  }

  encode(value) {
    if (++this.nodes > MOST_NODES) throw new NotRecordable();
    switch (typeof value) {
      case "string":
        if (value.length > LONGEST_TEXT || /\p{Surrogate}/u.test(value)) throw new NotRecordable();
        return value;
      case "number":
        return Number.isFinite(value) ? value : code(String(value));
      case "bigint":
        return Number.isSafeInteger(Number(value)) ? form("", [Number(value)], "n") : code(`${value}n`);
      case "undefined":
        return code("undefined");
      case "symbol":
        return form("Symbol(", [value.description ?? ""]);
      case "function":
        return this.known(value) ?? callback(value);
      default:
        return value === null || typeof value === "boolean" ? value : this.known(value) ?? this.object(value);
    }
  }

  object(value) {
    if (types.isProxy(value)) throw new NotRecordable();
    if (Array.isArray(value)) return this.list(value);
    if (isPlainObject(value)) return { kind: "map", parts: Object.keys(value).map((key) => this.field(value, key)) };
    if (types.isDate(value)) return moment(value);
    if (types.isRegExp(value)) return code(String(value));
    const name = value.constructor?.name;
    if (name === "Set") return { kind: "set", parts: this.each([...value]) };
    if (name === "Map") {
      const parts = [...value].map((pair) => ({ pieces: ["[", ", ", "]"], parts: this.each(pair) }));
      return form("new Map(", [{ kind: "list", parts }]);
    }
    if (name === "Buffer" && value.length <= LONGEST_TEXT) return { bytes: value.toString("hex") };
    if (types.isTypedArray(value)) return form(`new ${name}(`, [this.list(value)]);
    if (WRAPPED_TEXT.test(name)) return form(`new ${name}(`, [this.encode(value.message ?? String(value))]);
    throw new NotRecordable();
  }

  field(object, key) {
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (!("value" in property)) throw new NotRecordable();
    return { pieces: ["", ": ", ""], parts: this.each([key, property.value]) };
  }
}

/** By its parts, so that a varied one is still a date. */
function moment(date) {
  if (Number.isNaN(date.getTime())) return code("new Date(NaN)");
  const units = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"];
  const parts = units.map((unit) => date[`getUTC${unit}`]());
  while (parts.length > 3 && parts.at(-1) === 0) parts.pop();
  return form("new Date(Date.UTC(", parts, "))");
}

/** By its source. The gate drops the call if that names anything from around it. */
function callback(value) {
  if (value._isMockFunction) return callback(value.getMockImplementation() ?? (() => {}));
  const source = Function.prototype.toString.call(value);
  if (source.includes("[native code]") && typeof globalThis[value.name] === "function") return code(value.name);
  const isExpression = /^(?:async\s*)?(?:function\b|\(|[\w$]+\s*=>)/.test(source) && !source.includes("[native code]");
  if (!isExpression || source.length > LONGEST_CALLBACK) throw new NotRecordable();
  const canBeOneLine = !/\/\/|`|[^\s;{},(]\s*\n(?!\s*\})/.test(source);
  return code(canBeOneLine ? source.replace(/\s*\n\s*/g, " ") : source);
}

module.exports = { Encoder, NotRecordable, isPlainObject };
