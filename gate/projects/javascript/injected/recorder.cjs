// Records the calls that tests make of chosen functions, each as code that makes the call again.
//
// An object is recorded by how it was made: the call that gave it, and each call of its methods since. That code also
// runs on the base, whatever the change did to the object's private fields.
"use strict";

const crypto = require("node:crypto");
const { openSync, readFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { types } = require("node:util");
const { Encoder, NotRecordable, isPlainObject } = require("./values.cjs");

// These are counts, and not times, so that the same tests give the same calls.
const ENTRIES_PER_FUNCTION = 3000;
const CALLS_PER_FUNCTION = 400;
const MOST_NODES = 150000;
const LONGEST_HISTORY = 14;
const FRAMES_SEARCHED = 14;
const TAKEN = /^(?:argument|assert|expect|it|test|module|exports|process|require|class|function|package|interface|enum)$/;

/** The frames above a hook, starting with that of the function which it is in. */
function framesAbove(hook) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: FRAMES_SEARCHED });
  try {
    const holder = {};
    Error.captureStackTrace(holder, hook);
    return holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

const fileOf = (frame) => (frame.getFileName() ?? "").replace(/\?.*/, "");
const isOfProject = (frame) => /^(?:file:|\/)/.test(fileOf(frame)) && !fileOf(frame).includes("/node_modules/");
const isObject = (value) => Object(value) === value;

/** Writes one call, with the statements that build the objects in it. */
class Script {
  constructor(histories, setup = []) {
    this.histories = histories;
    this.setup = [...setup];
    this.encoder = new Encoder((value) => this.asArgument(value));
  }

  ending(last, values) {
    const given = Array.from(values);
    while (given.length && given.at(-1) === undefined) given.pop();
    const parts = this.encoder.each(given);
    if (this.setup.length >= LONGEST_HISTORY) throw new NotRecordable();
    return [...this.setup, { ...last, parts }];
  }

  asArgument(value) {
    const history = this.histories.get(value);
    if (!history) return undefined;
    const { variable, statements } = history;
    const [making] = statements;
    if (statements.length === 1 && !making.pieces[0].startsWith("await ")) return making;
    if (!this.setup.includes(making)) {
      const taken = new Set(this.setup.map((each) => each.binds));
      if (statements.some((each) => each.binds && taken.has(each.binds))) throw new NotRecordable();
      this.setup.push(...statements);
    }
    return { pieces: [variable] };
  }
}

class Recorder {
  constructor(ordersFile) {
    Object.assign(this, JSON.parse(readFileSync(ordersFile, "utf8")));
    this.output = openSync(path.join(path.dirname(ordersFile), `${crypto.randomUUID()}.calls`), "w");
    this.histories = new WeakMap();
    this.counts = new Map();
    this.written = new Set();
    this.nodesLeft = MOST_NODES;
    this.outermost = undefined; // The last call that a test made.
    this.test = "";
  }

  /** A hot function may get here millions of times, so most calls must cost next to nothing. */
  enter(number, receiver, values, target) {
    const callee = typeof number === "number" ? this.functions[number] : number;
    callee.entries = (callee.entries ?? 0) + 1;
    let call;
    if (callee.entries <= ENTRIES_PER_FUNCTION && this.nodesLeft > 0 && !this.isBusy) {
      const frames = framesAbove(Recorder.prototype.enter);
      call = this.safely(() => this.record(callee, receiver, values, target, frames));
    }
    if (callee.isChanged && this.outermost && !this.outermost.reachesTheChange) {
      this.outermost.reachesTheChange = true;
      this.safely(() => this.write(this.outermost));
    }
    return call;
  }

  /** Returns what the function is to return. */
  leave(call, result) {
    return (isObject(result) && this.safely(() => this.noteResult(call, result))) || result;
  }

  /** Whatever goes wrong here, the test must go on. */
  safely(work) {
    this.isBusy = true;
    try {
      return work();
    } catch {
      return undefined;
    } finally {
      this.isBusy = false;
    }
  }

  record(callee, receiver, values, target, [own, ...frames]) {
    const callers = frames.filter(isOfProject);
    const inTest = callers.findIndex((frame) => this.testOf(frame));
    // With no frame of the project above it, a library calls it on a test's behalf.
    const isDirect = inTest === 0 || callers.length === 0;
    if (inTest >= 0) this.test = this.testOf(callers[inTest]);
    if (isDirect) this.outermost = undefined;
    if (!callee.isPublic) return undefined;

    const isMethod = !target && callee.kind !== "function";
    const between = inTest < 0 ? callers : callers.slice(0, inTest);
    if (isMethod && between.some((frame) => isInside(frame, own, receiver))) return undefined;
    const statements = isMethod ? this.methodCall(callee, receiver, values) : this.plainCall(callee, values, target);
    const call = { statements, test: this.test, isDirect, reachesTheChange: callee.isChanged };
    if (isDirect) this.outermost = call;
    if (callee.isWatched && this.hasRoomFor(callee, call)) this.write(Object.assign(call, { number: this.written.size }));
    if (target && receiver) this.made(receiver, statements);
    return { call, callee, receiver };
  }

  testOf(frame) {
    // A test file may have been compiled into another folder.
    const file = fileOf(frame).replace(/\.\w+$/, "");
    const stems = this.tests.map((test) => `/${test.replace(/\.\w+$/, "")}`);
    const found = stems.findIndex((stem) => file.endsWith(stem));
    if (found >= 0 || !/[._-](?:test|spec)$/.test(file)) return this.tests[found];
    return this.tests[stems.findIndex((stem) => path.basename(stem) === path.basename(file))];
  }

  plainCall(callee, values, target) {
    let { reference } = callee;
    if (callee.kind === "constructor") {
      const made = this.classes[target.name];
      const isOwn = target.name === callee.owner || !made.hasConstructor;
      reference = isOwn ? made.reference : undefined; // Or else the object's own constructor has other parameters.
    }
    const [expression, statement] = reference;
    const start = target ? "new " : callee.isAwaited ? "await " : "";
    return this.script([], { pieces: [`${start}${expression}(`, ")"], imports: [statement], function: callee.id }, values);
  }

  methodCall(callee, receiver, values) {
    const history = this.histories.get(receiver) ?? this.madeWithoutArguments(receiver);
    const member = callee.name ? `${history.variable}.${callee.name}` : history.variable;
    const ways = { get: [member], set: [`${member} = `, ""] };
    const pieces = ways[callee.kind] ?? [`${callee.isAwaited ? "await " : ""}${member}(`, ")"];
    const statements = this.script(history.statements, { pieces, function: callee.id, receiver: history.variable }, values);
    if (callee.kind !== "get") history.statements = statements;
    return statements;
  }

  script(setup, last, values) {
    const script = new Script(this.histories, setup);
    try {
      return script.ending(last, values);
    } finally {
      this.nodesLeft -= script.encoder.nodes;
    }
  }

  madeWithoutArguments(object) {
    const { reference, hasConstructor } = this.classes[object.constructor.name];
    if (hasConstructor) throw new NotRecordable();
    return this.made(object, [{ pieces: [`new ${reference[0]}(`, ")"], imports: [reference[1]] }]);
  }

  made(object, statements) {
    const history = { variable: variableFor(object, statements), statements: statements.slice(0, -1) };
    history.statements.push({ ...statements.at(-1), binds: history.variable });
    this.histories.set(object, history);
    return history;
  }

  /** A test may go on to call the result, or one of its methods. */
  noteResult({ call, callee, receiver }, result) {
    const { pieces } = call.statements.at(-1);
    if (types.isPromise(result)) {
      if (!pieces[0].startsWith("await ")) pieces[0] = `await ${pieces[0]}`;
      this.write(call);
    } else if (callee.kind === "constructor") {
      this.made(result, call.statements);
    } else if (call.isDirect && result !== receiver) {
      if (typeof result === "function") return this.closure(result, call, callee);
      if (isPlainObject(result)) this.closures(result, call, callee);
      else if (!(result.constructor.name in globalThis) && !this.isGiven(result, call)) this.made(result, call.statements);
    }
    return result;
  }

  isGiven(object, call) {
    return call.statements.includes(this.histories.get(object)?.statements[0]);
  }

  /** A function that a factory returns has no hook, so it is wrapped in one. */
  closure(inner, call, factory) {
    const wrapper = this.wrapped(inner, "", factory, () => wrapper);
    this.made(wrapper, call.statements);
    return wrapper;
  }

  closures(object, call, factory) {
    const properties = Object.entries(Object.getOwnPropertyDescriptors(object));
    const methods = properties.filter(([name, { value }]) => typeof value === "function" && /^[a-z][\w$]*$/.test(name));
    if (!methods.length || this.histories.has(object)) return;
    for (const [name, { value }] of methods) object[name] = this.wrapped(value, name, factory, () => object);
    this.made(object, call.statements);
  }

  wrapped(inner, name, factory, receiver) {
    factory.closures ??= new Map();
    if (!factory.closures.has(name)) {
      const id = `${factory.id}.${name || "result"}`;
      factory.closures.set(name, { ...factory, id, name, kind: "method", isAwaited: false, entries: 0, closures: null });
    }
    const apply = (_, self, values) => {
      const call = this.enter(factory.closures.get(name), receiver(), values);
      const result = Reflect.apply(inner, self, values);
      return call ? this.leave(call, result) : result;
    };
    return new Proxy(inner, { apply });
  }

  /** Calls from the product's own code must not use up the room. */
  hasRoomFor(callee, call) {
    const key = `${call.test} ${callee.id}`;
    const count = this.counts.get(key) ?? 0;
    const text = JSON.stringify([call.test, call.isDirect, call.statements]);
    if (count >= CALLS_PER_FUNCTION / (call.isDirect ? 1 : 4) || this.written.has(text)) return false;
    this.counts.set(key, count + 1);
    this.written.add(text);
    return true;
  }

  /** At once, since a runner ends its workers without notice. */
  write(call) {
    if (call.number) writeSync(this.output, `${JSON.stringify(call)}\n`);
  }
}

/** A method that another of the object's methods calls is no part of its history. */
function isInside(frame, own, receiver) {
  if (frame.isConstructor()) return fileOf(frame) === fileOf(own);
  return fileOf(own) === __filename || frame.getTypeName() === receiver.constructor?.name;
}

/** `cart` for a `Cart`, and for what `createCart` returns. */
function variableFor(object, statements) {
  const called = /([\w$]+)\($/.exec(statements.at(-1).pieces[0])?.[1] ?? "";
  const isInstance = typeof object === "object" && !isPlainObject(object);
  const word = (isInstance ? object.constructor.name : /^(?:create|make|build|get|use)([A-Z].*)/.exec(called)?.[1]) || "made";
  const stem = word.replace(/^_*[A-Z]+(?=[A-Z][a-z]|$)|^_*./, (start) => start.replace(/_/g, "").toLowerCase());
  const text = JSON.stringify(statements.map((each) => [each.binds, each.imports]));
  const names = [stem, `my${word}`, ...statements.map((_, number) => `${stem}${number + 2}`)];
  return names.find((name) => !TAKEN.test(name) && !text.includes(`"${name}"`) && !text.includes(` ${name} `));
}

module.exports = (ordersFile) => new Recorder(ordersFile);
