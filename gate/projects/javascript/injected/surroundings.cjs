// What a replayed call finds around it: timers that take no time, chance that repeats, and output that is kept.
"use strict";

const Module = require("node:module");
const timers = require("node:timers");
const { promisify } = require("node:util");

const NEVER = Symbol("The call never ends.");
const TOO_LATE = Symbol("The call waits for something that may yet come.");
const MOST_TIMERS = 200;
const WAIT_MILLISECONDS = 500;
const ENGINE_ERRORS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
const real = { setTimeout, clearTimeout, setImmediate };

class ProcessExit extends Error {}

class Surroundings {
  constructor() {
    this.constructed = new WeakSet();
    this.reset();
    this.replaceTimers();
    ENGINE_ERRORS.forEach((name) => this.watchConstructor(name));
    Math.random = () => {
      this.isRandom = true;
      this.chance = (this.chance * 48271) % 2147483647;
      return this.chance / 2147483647;
    };
    process.stdout.write = (chunk) => Boolean((this.printed = (this.printed + chunk).slice(0, 1 << 16)));
    process.exit = (status) => {
      throw new ProcessExit(`status ${status ?? 0}`);
    };
    process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
    // Nothing is left to wait for. The immediate keeps the process alive.
    process.on("beforeExit", () => this.onIdle && real.setImmediate(this.onIdle));
  }

  reset() {
    Object.assign(this, { printed: "", isRandom: false, chance: 20240229, timers: new Set(), now: 0 });
  }

  /** The engine makes its own errors without calling the constructor. */
  isMadeByCode(error) {
    const isOfEngine = ENGINE_ERRORS.includes(error.constructor.name) || /^ERR_/.test(error.code);
    return !isOfEngine || this.constructed.has(error);
  }

  watchConstructor(name) {
    const made = (error) => this.constructed.add(error) && error;
    const kind = globalThis[name];
    globalThis[name] = kind.prototype.constructor = new Proxy(kind, {
      apply: (_, self, values) => made(kind(...values)),
      construct: (_, values, target) => made(Reflect.construct(kind, values, target === globalThis[name] ? kind : target)),
    });
  }

  replaceTimers() {
    const starter = (repeats) => (callback, delay, ...values) => {
      const wait = Math.max(Number(delay) || 1, 1);
      const same = () => timer;
      const timer = { ref: same, unref: same, refresh: same };
      Object.defineProperty(timer, "plan", { value: { run: () => callback(...values), at: this.now + wait, wait, repeats } });
      this.timers.add(timer);
      return timer;
    };
    const clear = (timer) => void this.timers.delete(timer);
    const replaced = { setTimeout: starter(false), setInterval: starter(true), clearTimeout: clear, clearInterval: clear };
    const sleep = (delay, value) => new Promise((resolve) => replaced.setTimeout(resolve, delay, value));
    replaced.setTimeout[promisify.custom] = sleep;
    Object.assign(globalThis, replaced);
    require("node:timers/promises").setTimeout = sleep;
    Object.assign(timers, replaced);
    Module.syncBuiltinESMExports();
  }

  /** The promise's value. Whenever nothing else can happen, the next timer fires. */
  waitFor(promise) {
    let limit;
    const waiting = new Promise((resolve, reject) => {
      promise.then(resolve, reject);
      let fired = 0;
      limit = real.setTimeout(() => reject(TOO_LATE), WAIT_MILLISECONDS).unref();
      this.onIdle = () => {
        if (this.timers.size === 0) reject(NEVER);
        else if (++fired > MOST_TIMERS) reject(TOO_LATE);
        else this.fireNextTimer();
      };
    });
    return waiting.finally(() => {
      real.clearTimeout(limit);
      this.onIdle = undefined;
    });
  }

  fireNextTimer() {
    const timer = [...this.timers].reduce((first, other) => (other.plan.at < first.plan.at ? other : first));
    this.now = timer.plan.at;
    timer.plan.at += timer.plan.wait;
    if (!timer.plan.repeats) this.timers.delete(timer);
    timer.plan.run();
  }
}

module.exports = { NEVER, Surroundings, TOO_LATE };
