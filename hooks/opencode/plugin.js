// Installed by verify-gate. Remove it with `verify-gate uninstall --agent opencode`.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

// This file names no path of one machine. The clone's git settings do, or else the gate is on PATH.
function gateCommand(cwd) {
  const setting = spawnSync("git", ["config", "--local", "verify-gate.python"], { cwd, encoding: "utf8" });
  const python = (setting.stdout ?? "").trim();
  return existsSync(python) ? [python, "-EP", "-m", "gate"] : ["verify-gate"];
}

export const VerifyGate = async (project) => ({
  "tool.execute.before": async (input, output) => {
    if (input.tool !== "bash") return;
    const [program, ...options] = gateCommand(project?.directory);
    const answer = spawnSync(program, [...options, "hook", "agent-tool", "--agent", "opencode"], {
      input: JSON.stringify({ tool_input: { command: output.args.command } }),
      encoding: "utf8",
    });
    if (answer.status === 2) throw new Error(answer.stderr);
  },
});
