// Runs a task's example, statement by statement, and prints what each one gives. It runs only in the sandbox.
"use strict";

const assert = require("node:assert");
const childProcess = require("node:child_process");
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const util = require("node:util");
const vm = require("node:vm");

const LONGEST = 4000;
const FILE = "<example>";
const MISSING = /^(?:E[A-Z_]{3,12}|(?:ERR_)?MODULE_NOT_FOUND|ERR_NO_COMPILER|ERR_UNKNOWN_FILE_EXTENSION|UND_ERR_\w+)$/;
const NOTHING = Symbol("nothing");

class TooSlow extends Error {}

/** Runs one of the project's programs: `node example.cjs --start FOLDER FILE ARGUMENTS`. */
async function start([folder, file, ...words]) {
  const project = require("./loader.cjs").open(folder);
  const found = project.find(`./${file}`);
  process.argv = [process.argv[0], found, ...words];
  const isPlainScript = /\.cjs$/.test(found) || (/\.js$/.test(found) && project.manifest.type !== "module");
  // Only so is `require.main` the program's own module.
  if (isPlainScript) require("node:module")._load(found, null, true);
  else await project.load(found);
}

class Example {
  constructor(orders) {
    this.orders = orders;
    this.project = require("./loader.cjs").open(orders.folder, orders.tracked);
    this.ofProject = new Set(); // The names whose values come from the project.
    this.failed = new Set(); // The names whose definition failed. Nothing else may stand in for those.
    this.modules = new Map();
    globalThis.require = (specifier) => this.required(specifier);
    globalThis.__import = (specifier) => this.project.load(specifier);
  }

  async perform(step) {
    const outcome = { added: [] };
    for (const name of step.reads) await this.provide(name, outcome.added);
    printed = "";
    try {
      Object.assign(outcome, describe(await this.execute(step), step));
    } catch (error) {
      outcome.error = this.error(error);
      step.binds.forEach((name) => this.failed.add(name) && delete globalThis[name]);
    }
    const readsProject = step.reads.some((name) => this.ofProject.has(name));
    const usesProject = step.words.length > 0 || readsProject || this.loadsProject(step.code);
    if (usesProject) step.binds.forEach((name) => this.ofProject.add(name));
    return { ...outcome, printed: cut(printed), uses_project: usesProject };
  }

  /** Binds a name that the example takes for granted, in the first way that works. */
  async provide(name, added) {
    if (name in globalThis || this.failed.has(name)) return;
    this.failed.add(name);
    for (const code of this.orders.choices[name] ?? []) {
      await this.execute({ code, kind: "import", binds: [name], words: [] }).catch((error) => (this.loadError ??= error));
      if (globalThis[name] !== undefined) {
        if (this.loadsProject(code)) this.ofProject.add(name);
        added.push(code);
        return;
      }
      delete globalThis[name];
    }
    if (name === "expect") globalThis.expect = expect;
    if (name === "it" || name === "test" || name === "describe") globalThis[name] = (_, body) => body();
  }

  loadsProject(code) {
    const files = specifiersIn(code).map((specifier) => this.project.find(specifier));
    return files.some((file) => file && this.project.tracked.has(path.relative(this.project.folder, file)));
  }

  /** `require` cannot wait, so what it names is loaded beforehand. */
  required(specifier) {
    const loaded = this.modules.get(specifier);
    if (!loaded) return this.project.require(specifier);
    const isCommon = loaded[Symbol.toStringTag] !== "Module" && !loaded.__esModule;
    if (isCommon) return loaded.default;
    // The report may be about a build for CommonJS, whose exports are the default function with the others on it.
    const get = (target, name) => (name in loaded ? loaded[name] : target[name]);
    return typeof loaded.default === "function" ? new Proxy(loaded.default, { get }) : loaded;
  }

  async execute(step) {
    if (step.words.length) return this.command(step.words);
    for (const specifier of specifiersIn(step.code)) {
      if (this.project.find(specifier)) this.modules.set(specifier, await this.project.load(specifier));
    }
    const milliseconds = (step.kind === "import" ? 10 : 1) * this.orders.limit * 1000;
    const running = this.script(step).runInThisContext({ timeout: milliseconds });
    let timer;
    const tooLate = new Promise((_, reject) => (timer = setTimeout(() => reject(new TooSlow()), milliseconds)));
    try {
      const value = await Promise.race([running, tooLate]);
      await new Promise(setImmediate); // For what its callbacks print.
      const isPrinting = value === undefined && /^console\.|\.then\(|^assert\b|^expect\(/.test(step.code);
      return isPrinting || !["expression", "literal", "assignment"].includes(step.kind) ? NOTHING : value;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Each statement is a function of its own, so that it can wait. What it declares becomes global. */
  script(step) {
    const code = withoutImports(step.code).replace(/^export (?:default )?/, "");
    const isValue = ["expression", "literal", "assertion"].includes(step.kind);
    const kept = `Object.assign(globalThis, { ${step.binds.join(", ")} }); return ${step.binds[0] ?? "undefined"};`;
    const source = `(async () => { ${isValue ? `return (${code.replace(/;$/, "")}\n);` : `${code}\n;${kept}`} })();`;
    try {
      return new vm.Script(source, { filename: FILE });
    } catch {
      return new vm.Script(this.project.compile(source, "example.ts", "cjs"), { filename: FILE });
    }
  }

  command(words) {
    const options = { encoding: "utf8", timeout: this.orders.limit * 3000 };
    const done = childProcess.spawnSync(process.execPath, [__filename, "--start", this.orders.folder, ...words], options);
    if (done.error) throw new TooSlow();
    const crash = done.status && /^(\w*Error)(?: \[\w+\])?: (.*)\n((?: +at .*\n)+)/m.exec(done.stderr);
    printed += done.stdout + (crash ? "" : done.stderr);
    if (!crash) return NOTHING;
    const code = /code: '(\w+)'/.exec(done.stderr)?.[1];
    throw Object.assign(new Error(crash[2]), { name: crash[1], stack: crash[3], code });
  }

  error(error) {
    if (error instanceof TooSlow || error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") {
      return { name: "Timeout", message: `no result after ${this.orders.limit} s`, cause: "time" };
    }
    if (!(error instanceof Error)) return { name: "Error", message: cut(util.inspect(error)), cause: "deliberate" };
    // A name is missing because no module of the project loads.
    if (error.name === "ReferenceError" && this.loadError?.code === "ERR_NO_COMPILER") error = this.loadError;
    const parents = [];
    for (let kind = error.constructor; kind?.name; kind = Object.getPrototypeOf(kind)) parents.push(kind.name);
    return { name: cut(String(error.name)), message: cut(String(error.message)), cause: this.cause(error), parents };
  }

  cause(error) {
    const frames = String(error.stack).split("\n").filter((line) => /^\s+at /.test(line));
    const isInProject = frames.some((frame) => frame.includes(`${this.project.folder}/`));
    const lacksSomething = [error, error.cause].some((each) => MISSING.test(each?.code ?? ""));
    if (lacksSomething || error.message === "fetch failed") return "surroundings";
    if (!isInProject) return /^(?:Reference|Syntax)Error$/.test(error.name) ? "surroundings" : "example";
    const ofEngine = /^(?:Cannot |Maximum call|Invalid (?:array|time|count)|Reduce of|Assignment to|Unexpected )| is not (?:a |defined|iterable)/;
    const isBuiltIn = /^(?:Type|Range|Reference|Syntax|URI)Error$/.test(error.name);
    return isBuiltIn && (ofEngine.test(error.message) || !frames[0].includes(this.project.folder)) ? "accident" : "deliberate";
  }
}

function specifiersIn(code) {
  return [...code.matchAll(/(?:\bfrom|\bimport|\brequire)[\s(]{0,3}["']([^"'\n]+)["']/g)].map((found) => found[1]);
}

/** A script cannot hold `import`. */
function withoutImports(code) {
  const found = /^import\s+(?:([^"']*?)\s*from\s*)?(["'][^"']+["'])/.exec(code);
  if (!found) return code.replace(/\bimport\(/g, "__import(");
  const [, clause = "", specifier] = found;
  const whole = /\*\s*as\s+([\w$]+)/.exec(clause)?.[1];
  const first = /^[\w$]+/.exec(clause)?.[0];
  const named = /\{[^}]*\}/.exec(clause)?.[0].replace(/\btype\s+[\w$ ]+,?/g, "").replace(/\s+as\s+/g, ": ");
  if (first === "type" && named !== undefined) return "";
  const lines = [`const __loaded = await __import(${specifier});`];
  if (whole) lines.push(`const ${whole} = __loaded;`);
  if (first) lines.push(`const ${first} = __loaded.default;`);
  if (named) lines.push(`const ${named} = { ...__loaded.default, ...__loaded };`);
  return lines.join(" ");
}

/** The usual matchers, for a test that is pasted into a report. */
function expect(actual) {
  const equal = (expected) => assert.deepStrictEqual(actual, expected);
  const matchers = {
    toBe: (expected) => assert.strictEqual(actual, expected),
    toEqual: equal,
    toStrictEqual: equal,
    toBeNull: () => equal(null),
    toBeUndefined: () => equal(undefined),
    toThrow: () => assert.throws(actual),
  };
  const lacking = (name) => {
    throw new ReferenceError(`expect().${String(name)} is not available outside the test runner`);
  };
  return new Proxy(matchers, { get: (known, name) => known[name] ?? lacking(name) });
}

function describe(value, step) {
  if (value === NOTHING) return {};
  const forms = [util.inspect(value, { depth: 6, breakLength: Infinity })];
  for (const print of [String, JSON.stringify]) {
    try {
      forms.push(print(value) ?? "undefined");
    } catch {} // Not every value has that form.
  }
  const equals = step.values.filter((text) => isEqual(value, text));
  return { forms: forms.map(cut), equals, is_plain: isPlain(value) };
}

/** The text is evaluated where it can see nothing of the project. */
function isEqual(value, text) {
  try {
    return util.isDeepStrictEqual(structuredClone(vm.runInNewContext(`(${text})`, {}, { timeout: 200 })), value);
  } catch {
    return false;
  }
}

function isPlain(value, depth = 0) {
  if (value === null || typeof value !== "object") return typeof value !== "function";
  const isCollection = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isCollection && depth < 5 && Object.values(value).every((part) => isPlain(part, depth + 1));
}

/** A long text ends in a digest of the whole, so that a difference further on still shows. */
function cut(text) {
  const digest = () => crypto.createHash("sha256").update(text).digest("hex").slice(0, 8);
  return Buffer.from(text.length <= LONGEST ? text : `${text.slice(0, LONGEST)}... (${digest()})`).toString();
}

let printed = "";

function capture(stream) {
  stream.write = (chunk, ...rest) => {
    if (printed.length < 1 << 20) printed += chunk;
    rest.find((each) => typeof each === "function")?.();
    return true;
  };
}

function report(line) {
  for (let data = Buffer.from(line); data.length; ) {
    try {
      data = data.subarray(fs.writeSync(1, data));
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

async function run(ordersFile) {
  const orders = JSON.parse(fs.readFileSync(ordersFile, "utf8"));
  fs.rmSync(ordersFile);
  // An example may name the project's files, and write files of its own beside them.
  for (const name of fs.readdirSync(orders.folder)) fs.symlinkSync(path.join(orders.folder, name), name);
  [process.stdout, process.stderr].forEach(capture);
  process.on("uncaughtException", (error) => (printed += `Uncaught ${error}\n`));
  Error.stackTraceLimit = 50;
  const example = new Example(orders);
  for (const [index, step] of orders.steps.entries()) {
    report(`\n${orders.mark}${JSON.stringify({ index, ...(await example.perform(step)) })}\n`);
  }
  process.exit(0);
}

process.removeAllListeners("warning");
if (process.argv[2] === "--start") start(process.argv.slice(3));
else run(process.argv[2]);
