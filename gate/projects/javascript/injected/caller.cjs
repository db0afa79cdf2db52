// Loads the project, and makes the calls that `replay.cjs` passes on.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");
const guard = require("./guard.cjs");
const { Describer, settled } = require("./shapes.cjs");
const { NEVER, Surroundings, TOO_LATE } = require("./surroundings.cjs");

const CHANNEL = 3;
const EXAMPLE = "<example>";
const MOST_WORK = 60000;
const MOST_CAREFUL_WORK = 1500000;
// Work outside the changed files cannot be counted, so time is the last resort.
const SLOW_MILLISECONDS = 300;
const MILLISECONDS_BETWEEN_ANSWERS = 50;
const TOO_SLOW = { kind: "unfit", work: 200000 };
const IMPORT = /^(?:import|const) (\{ )?([\w$]+)(?: \})? (?:from |= require\()'(.*)'/;
const BINDING = /^const ([\w$]+) = /;
const CRASH = /^(?:Type|Range|Reference)Error$/;
const OUT_OF_MEMORY = /^(?:Invalid string length|Array buffer allocation failed)/;
const { parse, stringify } = JSON;
const { now } = Date;

/** Counts a call's work, and notes its steps through the changed functions. */
class Tracer {
  constructor(probes) {
    this.probes = probes;
    this.start(Infinity);
    Object.defineProperty(globalThis, "__verifyGateStep", { value: (probe) => this.step(probe) });
  }

  start(limit) {
    Object.assign(this, { limit, work: 0, previous: 0, steps: new Set(), endsInFocus: false });
  }

  step(probe) {
    if (++this.work > this.limit) throw NEVER;
    if (probe === 0) return;
    this.steps.add(this.previous * this.probes.length + probe);
    this.previous = probe;
    this.endsInFocus = true;
  }

  stop() {
    const steps = [...this.steps].sort((one, other) => one - other);
    const probes = [...new Set(steps.map((step) => step % this.probes.length))].sort((one, other) => one - other);
    const changed = [...new Map(probes.flatMap((probe) => this.probes[probe]).map((line) => [String(line), line])).values()];
    const focus = steps.reduce((digest, step) => (Math.imul(digest, 1000003) + step) >>> 0 || 1, 0);
    const facts = { focus, changed, work: this.work, ends_in_focus: this.endsInFocus };
    const isEndless = this.work > this.limit;
    this.start(Infinity);
    return { facts, isEndless };
  }
}

class Caller {
  constructor(orders) {
    this.orders = orders;
    this.top = fs.realpathSync(orders.top);
    this.project = require("./loader.cjs").open(orders.folder, undefined, orders.sources);
    this.tracer = new Tracer(orders.probes);
    this.describer = new Describer(this.top, orders.private_fields);
    this.surroundings = new Surroundings();
    this.imported = new Map();
    this.limited = new vm.Script("__verifyGateCall()");
    Object.defineProperty(globalThis, "__verifyGateCall", { value: () => this.running() });
    // A program's end would disturb a later call, so none may start even in the sandbox.
    guard.refusePrograms(this.project);
    if (orders.needs_guard) guard.refuseWritesAndSockets();
  }

  async outcome(call, isCareful) {
    if (isCareful) {
      this.project.forget();
      this.imported.clear();
    }
    for (const statement of call.imports.filter((each) => !this.imported.has(each))) {
      send("loading");
      this.imported.set(statement, await this.import(statement));
      send("loaded");
    }
    const imports = call.imports.map((statement) => this.imported.get(statement));
    const message = imports.find((each) => each.failure)?.failure;
    if (message) return { kind: "unfit", message: this.describer.text(message) };

    this.surroundings.reset();
    this.tracer.start(isCareful ? MOST_CAREFUL_WORK : MOST_WORK);
    const ending = await this.make(call, imports, isCareful);
    const { facts, isEndless } = this.tracer.stop();
    const outcome = isEndless ? { kind: "endless" } : this.described(ending, imports, isCareful);
    return { ...facts, ...outcome, is_random: this.surroundings.isRandom };
  }

  async import(statement) {
    const [, isNamed, name, specifier] = IMPORT.exec(statement);
    const pick = (loaded) => (isNamed ? loaded[name] ?? loaded.default?.[name] : loaded.default);
    let failure = `\`${statement}\` finds nothing`;
    // On the base, a function that has moved is still in one of the changed files.
    for (const place of [specifier, ...(isNamed ? Object.keys(this.orders.sources) : [])]) {
      try {
        const loaded = await this.project.load(place);
        if (pick(loaded) !== undefined) return { name, value: pick(loaded), loaded, specifier };
      } catch (error) {
        if (place === specifier) failure = `\`${statement}\` throws ${error}`;
      }
    }
    return { failure };
  }

  /** Gives the `values` to describe, or the `error`, or neither if the call could not be made. */
  async make(call, imports, isCareful) {
    let watched;
    const begin = (variables) => {
      watched = variables;
      this.surroundings.printed = "";
      this.tracer.endsInFocus = false;
    };
    try {
      const names = new Map(imports.map(({ name, value }) => [name, value]));
      const run = vm.compileFunction(program(call), [...names.keys(), "__begin", "__settled"], { filename: EXAMPLE });
      this.running = () => run(...names.values(), begin, settled);
      const timeout = SLOW_MILLISECONDS * (isCareful ? 4 : 1);
      const running = this.isWary ? this.limited.runInThisContext({ timeout }) : this.running();
      const result = await this.surroundings.waitFor(running);
      return { values: { result, printed: this.surroundings.printed, ...watched } };
    } catch (error) {
      if (error === TOO_LATE || error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { outcome: TOO_SLOW };
      if (error === NEVER) return { outcome: { kind: "endless" } };
      return watched ? { error } : { outcome: { kind: "unfit" } };
    }
  }

  described({ outcome, values, error }, imports, isCareful) {
    if (outcome) return outcome;
    if (!values) return this.failure(error, imports);
    const each = (describe) => Object.fromEntries(Object.entries(values).map(([name, value]) => [name, describe(value)]));
    const shapes = each((value) => this.describer.shape(value));
    if (!isCareful) return { kind: "value", shapes };
    const shown = each((value) => this.describer.shown(value));
    const printable = Object.keys(values).filter((name) => this.describer.isPrintable(values[name]));
    return { kind: "value", shapes, shown, printable, literals: each((value) => this.describer.literal(value)) };
  }

  failure(error, imports) {
    if (!(error instanceof Error)) return { kind: "error", error: "a value", message: this.describer.shown(error), is_meant: true };
    const name = error.constructor.name;
    const frames = String(error.stack).split("\n").filter((line) => /^\s+at /.test(line));
    const origin = frames.find((frame) => !frame.includes(__dirname + path.sep)) ?? "";
    const isThrown = this.surroundings.isMadeByCode(error);
    // A name that this side lacks says nothing of its behaviour.
    const isMisspelt = !isThrown && origin.includes(EXAMPLE);
    if (isMisspelt || OUT_OF_MEMORY.test(error.message) || /MODULE_NOT_FOUND/.test(error.code)) return { kind: "unfit" };
    const isOfProject = origin.includes(this.top + path.sep) && !origin.includes("/node_modules/");
    const isMeant = (isThrown && isOfProject) || name === "ProcessExit";
    return {
      kind: "error",
      error: name,
      error_module: imports.find(({ loaded }) => loaded[name] === error.constructor)?.specifier ?? "",
      message: this.describer.text(String(error.message)),
      is_meant: isMeant,
      is_crash: !isThrown && CRASH.test(name),
      is_wrong_type: !isMeant && error instanceof TypeError,
    };
  }
}

/** The body of a function that makes the call. */
function program({ setup, arguments: values, expression, receiver }) {
  const bound = new Set(setup.map((statement) => BINDING.exec(statement)?.[1]).filter(Boolean));
  const variables = values.map((_, number) => `_${number}`);
  return [
    "'use strict'; return (async () => {",
    ...[...bound].map((name) => `let ${name};`),
    // A test may have expected this error. The object is then used further, as it was there.
    ...setup.map((statement) => `try { ${statement.replace(BINDING, "$1 = ")} } catch {}`),
    ...values.map((value, number) => `const _${number} = ${value};`),
    `__begin({ ${[receiver, ...variables].filter(Boolean).join(", ")} });`,
    `return __settled(${expression}); })();`,
  ].join("\n");
}

function send(line) {
  for (let data = Buffer.from(`${line}\n`); data.length; ) data = data.subarray(fs.writeSync(CHANNEL, data));
}

/** It blocks, so that nothing of the project runs between two batches. */
function receive() {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const length = fs.readSync(CHANNEL, chunk);
    if (length === 0) process.reallyExit(0);
    chunks.push(chunk.subarray(0, length));
  }
  return parse(Buffer.concat(chunks));
}

async function serve(orders) {
  process.chdir(orders.folder);
  const caller = new Caller(orders);
  for (;;) {
    const [calls, isCareful, isWary] = receive();
    caller.isWary = isWary;
    const answers = [];
    let sentAt = now();
    for (const call of calls) {
      answers.push(stringify(await caller.outcome(call, isCareful).catch(() => ({ kind: "unfit" }))));
      if (isWary || call === calls.at(-1) || now() - sentAt > MILLISECONDS_BETWEEN_ANSWERS) {
        send(answers.splice(0).join("\n"));
        sentAt = now();
      }
    }
  }
}

serve(parse(fs.readFileSync(process.argv.pop(), "utf8")));
