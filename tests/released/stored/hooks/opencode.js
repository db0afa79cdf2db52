// Installed by verify-gate. Remove it with `verify-gate uninstall --agent opencode`.
import { spawnSync } from "node:child_process";

const PYTHON = "@PYTHON@";

export const VerifyGate = async () => ({
  "tool.execute.before": async (input, output) => {
    if (input.tool !== "bash") return;
    const answer = spawnSync(PYTHON, ["-EP", "-m", "gate", "hook", "agent-tool", "--agent", "opencode"], {
      input: JSON.stringify({ tool_input: { command: output.args.command } }),
      encoding: "utf8",
    });
    if (answer.status === 2) throw new Error(answer.stderr);
  },
});
