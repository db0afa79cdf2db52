// Makes the calls that the gate sends, and says what each one did. The gate's `calls/workers.py` has the protocol.
//
// The calls run in a child, `caller.cjs`, so one that hangs or uses up the memory costs only itself and a new start.
"use strict";

const { spawn } = require("node:child_process");
const path = require("node:path");
const readline = require("node:readline");

const MARK = "verify-gate-outcome ";
const STUCK_MILLISECONDS = 3000;
const LOADING_MILLISECONDS = 20000;
const LOST = JSON.stringify({ kind: "unfit", work: 600000 });

class Child {
  constructor() {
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

  /** At least one. Fewer than the calls if one of them ended the child. */
  answers(calls, isCareful) {
    return new Promise((resolve) => {
      const lines = [];
      let timer;
      const allow = (milliseconds) => {
        clearTimeout(timer);
        timer = milliseconds && setTimeout(() => this.end(), milliseconds);
      };
      // An empty line says that modules are being loaded.
      this.onLine = (line) => {
        if (line) lines.push(line);
        allow(lines.length === calls.length ? 0 : line ? STUCK_MILLISECONDS : LOADING_MILLISECONDS);
        if (lines.length === calls.length) resolve(lines);
      };
      this.onEnd = () => {
        allow(0);
        resolve([...lines, LOST]);
      };
      allow(this.hasAnswered ? STUCK_MILLISECONDS : LOADING_MILLISECONDS);
      this.hasAnswered = true;
      this.channel.write(`${JSON.stringify([calls, isCareful])}\n`);
    });
  }

  end() {
    this.process.kill("SIGKILL");
  }
}

async function serve() {
  let child = new Child();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const batch = JSON.parse(line);
    for (let { calls } = batch; calls.length; ) {
      if (!child.isAlive) child = new Child();
      const answers = await child.answers(calls, batch.is_careful);
      process.stdout.write(answers.map((answer) => `${MARK}${answer}\n`).join(""));
      calls = calls.slice(answers.length);
    }
  }
  child.end();
}

serve();
