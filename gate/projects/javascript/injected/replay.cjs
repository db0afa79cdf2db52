// Makes the calls that the gate sends, and says what each one did. The gate's `calls/workers.py` has the protocol.
//
// The calls run in a child, `caller.cjs`, so one that hangs or uses up the memory costs only itself and a new start.
// A time limit and an answer for each call cost more than most calls do. So the child is wary only once one was lost.
"use strict";

const { spawn } = require("node:child_process");
const path = require("node:path");
const readline = require("node:readline");

const MARK = "verify-gate-outcome ";
const STUCK_MILLISECONDS = 3000;
const STUCK_MILLISECONDS_IN_HASTE = 1000;
const LOADING_MILLISECONDS = 20000;
const LOST = JSON.stringify({ kind: "unfit", work: 600000 });

class Child {
  constructor(isWary) {
    this.isWary = isWary;
    const command = ["--max-old-space-size=384", "--no-warnings", path.join(__dirname, "caller.cjs"), process.argv[2]];
    // The project's code must neither read the gate's batches nor write among the answers.
    this.process = spawn(process.execPath, command, { stdio: ["ignore", "ignore", "ignore", "pipe"] });
    this.channel = this.process.stdio[3].on("error", () => {});
    this.isAlive = true;
    const lines = readline.createInterface({ input: this.channel }).on("error", () => {});
    lines.on("line", (line) => this.onLine(line));
    this.process.on("close", () => {
      this.isAlive = false;
      this.onEnd?.();
    });
  }

  /** Fewer than the calls if one of them ended the child. */
  answers(calls, isCareful) {
    const isWary = this.isWary || isCareful;
    const patience = isWary ? STUCK_MILLISECONDS : STUCK_MILLISECONDS_IN_HASTE;
    return new Promise((resolve) => {
      const lines = [];
      let timer;
      const allow = (milliseconds) => {
        clearTimeout(timer);
        timer = milliseconds && setTimeout(() => this.end(), milliseconds);
      };
      this.onLine = (line) => {
        if (line.startsWith("{")) lines.push(line);
        if (lines.length < calls.length) return allow(line === "loading" ? LOADING_MILLISECONDS : patience);
        allow(0);
        resolve(lines);
      };
      this.onEnd = () => {
        allow(0);
        resolve(isWary ? [...lines, LOST] : lines);
      };
      allow(this.hasAnswered ? patience : LOADING_MILLISECONDS);
      this.hasAnswered = true;
      this.channel.write(`${JSON.stringify([calls, isCareful, isWary])}\n`);
    });
  }

  end() {
    this.process.kill("SIGKILL");
  }
}

async function serve() {
  let child = new Child(false);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const batch = JSON.parse(line);
    for (let { calls } = batch; calls.length; ) {
      if (!child.isAlive) child = new Child(true);
      const answers = await child.answers(calls, batch.is_careful);
      process.stdout.write(answers.map((answer) => `${MARK}${answer}\n`).join(""));
      calls = calls.slice(answers.length);
    }
  }
  child.end();
}

serve();
