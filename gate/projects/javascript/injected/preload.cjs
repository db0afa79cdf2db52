// Loaded into every node process of a test command. In a test runner it asks for a report, whoever started it.
//
// Each run makes the file NUMBER.RUNNER in `settings.reports` when it starts, and fills it as it goes or at its end.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");

const VITEST = /\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/;
const JEST_MODULE = /\/jest-cli\/build\/(cli\/)?index\.js$/;
const JEST_SETTINGS = /\/jest-config\/build\/index\.js$/;
const MOCHA = /\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/;
const MOCHA_MODULE = /\/mocha\/lib\/mocha\.c?js$/;
const OTHER_RUNNER = /\/node_modules\/(ava|tap|tape|uvu|jasmine|karma|qunit|cypress|@playwright\/test|@hapi\/lab)\//;
// These build nothing, and would stop a comparison over the style or types of an old or a planted test.
const CHECKER = /\/node_modules\/(eslint|standard|xo|prettier|oxlint|oxfmt|@biomejs\/biome|tsd)\//;
const TYPE_CHECKER = /\/(tsc|tsgo|vue-tsc)(\.js)?$/;
// Options that would keep the run from ending, end it early, or take its report elsewhere.
const OVERRIDDEN = /^--(watch|watchAll|ui|run|ci|json|allowOnly|bail)(=|$)/;
const OVERRIDDEN_WITH_VALUE = /^--(outputFile(\.json)?|test-reporter(-destination)?)(=|$)/;
const TAKES_VALUE = /^(-c|-w|--(config|env|environment|maxWorkers|project|reporter|pool|mode|testTimeout))$/;
const PLAIN_FILE = /^\w[\w./-]*$/;
const NODE_FINDS = /^\w[\w./-]*[._-]test\.[cm]?js$/;
const LIVE_REPORTER = path.join(__dirname, "live_reporter.cjs");

let settings;
let isWatching = true;
let lastReport;

module.exports = function watch(given) {
  settings = given;
  if (!require("worker_threads").isMainThread) return;
  const main = realPath(process.argv[1] || "");
  const args = process.argv.slice(2);

  if (settings.isComparison && isChecker(main, args)) process.exit(0);
  if (process.execArgv.includes("--test") || isNodeTestFile(main)) return restartNodeTest();
  if (VITEST.test(main)) return askVitest(main, args);
  // Its tests may start a runner that the gate knows on fixtures, which are not the project's tests.
  if (OTHER_RUNNER.test(main)) return stopWatching();

  // A stand-in leaves PATH when it is used.
  process.env.PATH = [...settings.standIns, ...withoutStandIns(process.env.PATH || "")].join(":");
  let mochaReport;
  if (MOCHA.test(main) && !args.some((word) => /^(init|--version|-V|--help|--list-.*)$/.test(word))) {
    process.argv.splice(2, Infinity, ...args.filter((word) => word !== "--watch" && word !== "-w"));
    mochaReport = newReport("mocha");
  }
  beforeEachChild((child) => {
    // Mocha starts itself again when it is given node's options, and then the child reports.
    if (mochaReport && child.args.some((word) => MOCHA.test(word))) fs.unlinkSync(mochaReport);
    child.envPairs = withWatch(child.envPairs);
  });
  // These two are also libraries, which react-scripts and a project's own scripts call.
  afterEachModule((loaded) => {
    if (JEST_SETTINGS.test(loaded.filename)) addLiveReporter(loaded);
    if (!isWatching) return;
    if (JEST_MODULE.test(loaded.filename)) askJest(loaded);
    if (MOCHA_MODULE.test(loaded.filename)) {
      require("./mocha_reporter.cjs")(loaded.exports, settings.chosen, () => {
        stopWatching();
        const report = mochaReport || newReport("mocha");
        mochaReport = undefined;
        return report;
      });
    }
  });
};

function askJest(loaded) {
  const { run } = loaded.exports;
  function reportingRun(args, ...others) {
    if (!isWatching) return run(args, ...others);
    const own = args || process.argv.slice(2);
    if (own.some((word) => /^--(clearCache|listTests|showConfig|version|help|init)$/.test(word))) {
      return run(args, ...others);
    }
    stopWatching();
    const rest = withoutOverridden(own);
    const options = ["--ci", "--watchAll=false", "--json", "--testLocationInResults"];
    const related = relatedFiles(rest);
    if (related.length) options.push("--passWithNoTests", "--findRelatedTests", ...related);
    return run([...options, `--outputFile=${newReport("jest")}`, ...chosenFiles(rest, PLAIN_FILE), ...rest], ...others);
  }
  loaded.exports = Object.create(loaded.exports, { run: { value: reportingRun, enumerable: true } });
}

// On the command line, a reporter would replace the project's own. So it is added to the settings that jest has read.
function addLiveReporter(loaded) {
  const { readConfigs } = loaded.exports;
  async function readWithReporter(...args) {
    const read = await readConfigs(...args);
    if (!lastReport) return read;
    const live = [LIVE_REPORTER, { file: `${lastReport}.live` }];
    const reporters = [...(read.globalConfig.reporters || [["default", {}]]), live];
    return { ...read, globalConfig: Object.freeze({ ...read.globalConfig, reporters }) };
  }
  loaded.exports = Object.create(loaded.exports, { readConfigs: { value: readWithReporter, enumerable: true } });
}

function askVitest(main, args) {
  if (/^(bench|typecheck|list|related|init|--version|-v|--help|--clearCache)$/.test(args[0])) return;
  stopWatching();
  const rest = withoutOverridden(/^(run|watch|dev)$/.test(args[0]) ? args.slice(1) : args);
  // With `.only` allowed, `integrity` can tell whether it hides a failure.
  const options = ["--allowOnly", "--reporter=default", "--reporter=json"];
  const related = relatedFiles(rest);
  options.unshift(...(related.length ? ["related", ...related, "--run", "--passWithNoTests"] : ["run"]));
  const report = `--outputFile.json=${newReport("vitest")}`;
  process.argv.splice(2, Infinity, ...options, report, ...chosenFiles(rest, PLAIN_FILE), ...rest);
  process.env.CI = "true"; // Its only switch against writing the snapshots that are missing.
  followVitest(main);
}

// vitest would load a further reporter through the project's vite settings, which can refuse it and fail the run.
// So its own JSON reporter is given the methods. Where that cannot be done, the failures come at the end.
function followVitest(main) {
  const LiveReporter = require(LIVE_REPORTER);
  const methods = new LiveReporter(undefined, { file: `${lastReport}.live` }).forVitest();
  const reporters = pathToFileURL(main.replace(VITEST, "/vitest/dist/reporters.js"));
  import(reporters).then(
    ({ JsonReporter }) => JsonReporter && Object.assign(JsonReporter.prototype, methods),
    () => {},
  );
}

// Node has read its options by now, so a reporter takes a new process.
function restartNodeTest() {
  stopWatching();
  const reporter = pathToFileURL(path.join(__dirname, "node_reporter.mjs"));
  const options = [
    ...["--test-reporter=spec", "--test-reporter-destination=stdout"],
    ...[`--test-reporter=${reporter}`, `--test-reporter-destination=${newReport("node")}`],
    ...withoutOverridden(process.execArgv),
  ];
  const files = process.argv.slice(1);
  const command = [...options, ...files, ...chosenFiles(files, NODE_FINDS)];
  const { status } = childProcess.spawnSync(process.execPath, command, { stdio: "inherit" });
  process.exit(status === null ? 1 : status);
}

// As in `node cart.test.js`. A file that imports `run` is a runner of its own, with its own reporters.
function isNodeTestFile(main) {
  if (main.includes("/node_modules/") || process.send || process.env.NODE_TEST_CONTEXT) return false;
  try {
    const source = fs.readFileSync(main, "utf8");
    return /(from |require\()["']node:test["']/.test(source) && !/\brun\s*[(,}]/.test(source);
  } catch (error) {
    return false;
  }
}

function isChecker(main, args) {
  return CHECKER.test(main) || (TYPE_CHECKER.test(main) && args.includes("--noEmit"));
}

function withoutOverridden(args) {
  const kept = [];
  for (let index = 0; index < args.length; index++) {
    const word = args[index];
    if (OVERRIDDEN_WITH_VALUE.test(word)) {
      if (!word.includes("=")) index++;
    } else if (OVERRIDDEN.test(word)) {
      if (/^(\d+|true|false)$/.test(args[index + 1])) index++;
    } else {
      kept.push(word);
    }
  }
  return kept;
}

// Runners add files to the command's own choice, which would bring in tests that it leaves out.
function chosenFiles(args, canBeNamed) {
  const files = settings.chosen.map((file) => path.relative(process.cwd(), file));
  return !choosesItself(args) && files.every((file) => canBeNamed.test(file)) ? files : [];
}

// The changed files, from which jest and vitest find the tests that import them.
function relatedFiles(args) {
  const withoutValues = args.filter((_, index) => !TAKES_VALUE.test(args[index - 1]));
  return choosesItself(withoutValues) ? [] : settings.related;
}

function choosesItself(args) {
  return args.some((word) => !word.startsWith("-") || /attern|^--(dir|root)/.test(word));
}

function newReport(runner) {
  const report = path.join(settings.reports, `${process.hrtime.bigint()}-${process.pid}.${runner}`);
  fs.writeFileSync(report, "");
  lastReport = report;
  return report;
}

// What a runner starts is its workers, and whatever its tests start. Neither is a run of the suite.
function stopWatching() {
  isWatching = false;
  const options = (process.env.NODE_OPTIONS || "").split(settings.option).join("").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  process.env.PATH = withoutStandIns(process.env.PATH || "").join(":");
}

// A wrapper such as cross-env replaces NODE_OPTIONS, and yarn puts a `node` of its own first on PATH.
function withWatch(pairs) {
  const valueOf = (name) => (pairs.find((pair) => pair.startsWith(`${name}=`)) || "").slice(name.length + 1);
  const options = valueOf("NODE_OPTIONS");
  const folders = withoutStandIns(valueOf("PATH") || "/usr/bin:/bin");
  return [
    ...pairs.filter((pair) => !/^(NODE_OPTIONS|PATH)=/.test(pair)),
    `NODE_OPTIONS=${options.includes(settings.option) ? options : `${settings.option} ${options}`}`,
    `PATH=${[...settings.standIns, ...folders].join(":")}`,
  ];
}

function withoutStandIns(folders) {
  return folders.split(":").filter((folder) => !settings.standIns.includes(folder));
}

function beforeEachChild(adjust) {
  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    if (isWatching && options.envPairs) adjust(options);
    return spawn.call(this, options);
  };
}

function afterEachModule(inspect) {
  const { load } = Module.prototype;
  Module.prototype.load = function (...args) {
    const result = load.apply(this, args);
    inspect(this);
    return result;
  };
}

function realPath(file) {
  try {
    return fs.realpathSync(file);
  } catch (error) {
    return file; // Under Plug'n'Play it lies inside an archive.
  }
}
