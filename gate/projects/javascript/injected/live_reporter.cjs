// jest and vitest write their reports only at the end. This writes one line of JSON for each test, at once.
//
// The lines have the form that mocha_reporter.cjs writes.
"use strict";
const { appendFileSync, rmSync } = require("fs");

// To jest this is a reporter, made with its settings and then with this reporter's own.
module.exports = class LiveReporter {
  constructor(jestSettings, { file }) {
    this.file = file;
    this.count = 0;
  }

  onTestCaseResult(test, result) {
    this.addTest(test.path, [...result.ancestorTitles, result.title], result.status, result.failureMessages);
  }

  onTestFileResult(test, result) {
    if (result.testExecError) this.write({ type: "load-error", file: test.path, error: result.failureMessage || "" });
  }

  onRunStart() {}
  onRunComplete() {}
  getLastError() {}

  // The methods that vitest calls on a reporter, from version 3 on.
  forVitest() {
    // vitest leaves its compiled modules behind when it is interrupted.
    const folders = new Set();
    process.once("exit", () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));
    return {
      onTestCaseResult: (test) => {
        if (test.project.tmpDir) folders.add(test.project.tmpDir);
        const titles = [];
        for (let part = test; part.type !== "module"; part = part.parent) titles.unshift(part.name);
        const { state, errors } = test.result();
        this.addTest(test.module.moduleId, titles, state, (errors || []).map(describe));
      },
      onTestModuleEnd: (file) => {
        const error = file.errors().map(describe).join("\n");
        if (error) this.write({ type: "load-error", file: file.moduleId, error });
      },
    };
  }

  addTest(file, titles, outcome, errors) {
    const error = outcome === "failed" ? errors.join("\n") : "";
    this.write({ type: "test", number: this.count++, file, titles, outcome, wasRetried: false, error });
  }

  write(event) {
    appendFileSync(this.file, `${JSON.stringify(event)}\n`);
  }
};

function describe(error) {
  return error.stack || error.message || "";
}
