// Installed by verify-gate. Remove it with `verify-gate uninstall --agent opencode`.
import { spawnSync } from "node:child_process";

// This names no path of one machine. The clone's git settings do, or else the gate is on PATH.
const HOOK = @COMMAND@;
// OpenCode 2 renamed `bash` to `shell`, and still takes the old name from a model.
const SHELL_TOOLS = ["bash", "shell"];

function guard(tool, given, cwd) {
  if (!SHELL_TOOLS.includes(tool)) return;
  const input = JSON.stringify({ tool_input: given });
  const answer = spawnSync("sh", ["-c", HOOK], { cwd, input, encoding: "utf8", timeout: 60_000 });
  if (answer.status === 2) throw new Error(answer.stderr);
}

// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
export default {
  id: "verify-gate",
  async server(project) {
    return { "tool.execute.before": async (call, output) => guard(call.tool, output.args, project.directory) };
  },
  async setup(context) {
    await context.tool.hook("execute.before", async (call) => guard(call.tool, call.input, context.location.directory));
  },
};
