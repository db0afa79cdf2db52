// Records what mocha does, beside the project's own reporter: one line of JSON for each test.
"use strict";
const fs = require("fs");

// Tests replace these, to fake a file system or to test a serializer.
const { openSync, writeSync } = fs;
const { stringify } = JSON;

// `begin` returns the report's path. `chosen` are the test files to run, or none for all.
module.exports = function instrument(Mocha, chosen, begin) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  let current; // The run that is being recorded. Any other that starts meanwhile belongs to one of its tests.

  function recordingOf(mocha) {
    current = current || new Recording(mocha, begin());
    return current.mocha === mocha ? current : undefined;
  }

  Mocha.prototype.loadFiles = function (...args) {
    const recording = recordingOf(this);
    try {
      return loadFiles.apply(this, args);
    } catch (error) {
      if (recording) recording.loadFailed(error);
      throw error;
    }
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = function (...args) {
      const recording = recordingOf(this);
      return loadFilesAsync.apply(this, args).catch((error) => {
        if (recording) recording.loadFailed(error);
        throw error;
      });
    };
  }

  Mocha.prototype.run = function (...args) {
    const recording = recordingOf(this);
    if (!recording) return run.apply(this, args);
    // Every file is loaded, since any of them may set up the others.
    if (chosen.length && chosen.every((file) => this.files.includes(file))) {
      const isChosen = (each) => !each.file || chosen.includes(each.file);
      this.suite.suites = this.suite.suites.filter(isChosen);
      this.suite.tests = this.suite.tests.filter(isChosen);
    }
    const runner = run.apply(this, args);
    recording.follow(runner);
    runner.prependListener("end", () => (current = undefined));
    return runner;
  };
};

class Recording {
  constructor(mocha, report) {
    this.mocha = mocha;
    this.report = openSync(report, "a");
    this.reported = new Set();
    this.numbers = new Map(); // Two tests may share a title, and one test may be reported twice.
    mocha.suite.bail(false);
    // With `.only` allowed, `integrity` can tell whether it hides a failure.
    Object.assign(mocha.options, { bail: false, forbidOnly: false });
    mocha.suite.on("pre-require", (context, file) => (this.loading = file));
  }

  loadFailed(error) {
    this.write({ type: "load-error", file: this.loading, error: describe(error) });
    this.write({ type: "end" });
  }

  follow(runner) {
    runner.prependListener("pass", (test) => this.add(test, "passed"));
    runner.prependListener("pending", (test) => this.add(test, "skipped"));
    runner.prependListener("fail", (failed, error) => {
      const stopped = failed.type === "hook" ? this.stoppedBy(failed, runner) : [];
      for (const test of stopped.length ? stopped : [failed]) this.add(test, "failed", error);
    });
    runner.prependListener("end", () => this.write({ type: "end" }));
  }

  // Mocha says nothing of the tests that a failing hook keeps from running.
  stoppedBy(hook, runner) {
    const tests = [];
    if (hook.parent && hook.parent.eachTest) hook.parent.eachTest((test) => tests.push(test));
    const isChosen = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
    return tests.filter((test) => !test.isPending() && isChosen(test) && !this.reported.has(key(test)));
  }

  add(test, outcome, error) {
    this.reported.add(key(test));
    const wasRetried = Boolean(test.currentRetry && test.currentRetry());
    const file = test.file || (test.parent && test.parent.file);
    if (!this.numbers.has(test)) this.numbers.set(test, this.numbers.size);
    const number = this.numbers.get(test);
    const facts = { outcome, wasRetried, duration: test.duration, error: describe(error) };
    this.write({ type: "test", number, file, titles: titles(test), ...facts });
  }

  write(event) {
    writeSync(this.report, `${stringify(event)}\n`);
  }
}

function titles(test) {
  return test.titlePath ? test.titlePath() : [test.fullTitle()];
}

function key(test) {
  return stringify([test.file, titles(test)]);
}

function describe(error) {
  if (!error) return "";
  const message = String(error.message || error);
  const stack = String(error.stack || "");
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}
