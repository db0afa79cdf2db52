"""The agents' own hooks, called as each agent's settings say."""

import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.agents.hooks.bypasses import why_refused
from tests.support.agents import push_from_elsewhere
from tests.support.repo import InProcess, need_program

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "cursor": ".cursor/hooks.json",
    "gemini-cli": ".gemini/settings.json",
    "openhands": ".openhands/hooks.json",
}
POLICY = '[tests]\ncommand = "echo >> {}/runs; grep -q sum cart.py"\n[loop]\nattempts = 3\n'


class Hooks:
    def __init__(self, repo, agent="claude-code"):
        self.repo = repo
        assert repo.gate("install", "--agent", agent).returncode == 0
        self.events = json.loads((repo.path / FILES[agent]).read_text())["hooks"]

    def entry(self, event):
        return self.events[event][-1].get("hooks", self.events[event])[-1]

    def fire(self, event, **facts):
        given = json.dumps({"session_id": "s1", "cwd": str(self.repo.path), **facts})
        return self.repo.call("sh", "-c", self.entry(event)["command"], stdin=given)


@pytest.fixture
def shop(repo, tmp_path):
    repo.commit({"cart.py": "total = sum\n", ".verify-gate.toml": POLICY.format(tmp_path)})
    (tmp_path / "runs").touch()
    repo.suite_runs = lambda: (tmp_path / "runs").read_text().count("\n")
    return repo


def test_the_hooks_name_no_path_of_this_machine_and_say_when_there_is_no_gate(shop):
    hooks = Hooks(shop)
    bypass = {"tool_input": {"command": "git push --no-verify"}}
    on_path, off_path = shop.env["PATH"], shop.env["PATH"].partition(":")[2]
    assert sys.prefix not in (shop.path / FILES["claude-code"]).read_text()
    shop.env["PATH"] = off_path
    assert hooks.fire("PreToolUse", **bypass).returncode == 2

    shop.git("config", "--unset", "verify-gate.python")  # As in a teammate's clone.
    stops = [hooks.fire("Stop", stop_hook_active=again) for again in (False, True)]
    assert [done.returncode for done in stops] == [2, 1]
    assert "not installed" in stops[0].stderr
    shop.env["PATH"] = on_path
    assert hooks.fire("PreToolUse", **bypass).returncode == 2


@pytest.mark.slow
def test_the_stop_hook_sends_the_agent_back_but_not_for_ever(shop):
    hooks = Hooks(shop)
    hooks.fire("UserPromptSubmit", prompt="Change the total.")
    shop.commit({"cart.py": "total = max\n"})

    answers = [hooks.fire("Stop", stop_hook_active=again) for again in (False, True, True, False)]

    assert [done.returncode for done in answers] == [2, 2, 0, 0]
    assert answers[0].stderr.startswith("[verify-gate] The gate blocked your change (attempt 1 of 3)")
    assert "NOT verified" in json.loads(answers[2].stdout)["systemMessage"]
    assert (shop.suite_runs(), answers[3].stdout) == (3, "")
    origin = json.loads(shop.gate("archive", "show", "--format", "json").stdout)["origin"]
    assert (origin["agent"], origin["task"], origin["attempt"]) == ("claude-code", "Change the total.", 3)


@pytest.mark.slow
def test_a_turn_that_changed_nothing_runs_nothing_and_a_fix_ends_the_turn(shop, tmp_path):
    hooks = Hooks(shop)
    assert hooks.fire("Stop").returncode == 0
    shop.write({"cart.py": "total = max  # the person's own half-done edit\n"})
    hooks.fire("UserPromptSubmit", prompt="What does this do?")
    assert (hooks.fire("Stop").returncode, shop.suite_runs()) == (0, 0)

    shop.write({"cart.py": "total = sum  # mended\n"})
    transcript = tmp_path / "transcript.json"
    transcript.write_text(
        json.dumps([{"role": "user", "content": "Mend it."}, {"role": "assistant", "content": "Done."}])
    )
    assert (hooks.fire("Stop", transcript_path=str(transcript)).returncode, shop.suite_runs()) == (0, 1)
    assert json.loads(shop.gate("archive", "show", "--format", "json").stdout)["opinion"]["score"] > 0


@pytest.mark.slow
def test_the_agent_answers_for_an_interrupted_turn_but_not_for_other_peoples_files(shop):
    push_from_elsewhere(shop, {".github/ci.yml": "a colleague's\n"})
    hooks = Hooks(shop)
    shop.write({"deploy/mine.yml": "the person's\n"})
    hooks.fire("UserPromptSubmit", prompt="Pull, and change the total.")
    shop.git("pull", "-q")
    shop.write({"cart.py": "total = max\n"})
    hooks.fire("UserPromptSubmit", prompt="Go on.")

    sent_back = hooks.fire("Stop")

    assert (sent_back.returncode, "suite-failed" in sent_back.stderr, "forbidden" in sent_back.stderr) == (
        2,
        True,
        False,
    )
    shop.write({"cart.py": "total = sum  # mended\n"})
    assert hooks.fire("Stop").returncode == 0


def test_a_transcript_that_cannot_be_read_does_not_hold_up_good_work(shop, tmp_path):
    hooks = Hooks(shop)
    shop.write({"cart.py": "total = sum  # mended\n"})
    (tmp_path / "odd.jsonl").write_text("a format that is yet to come")

    assert (hooks.fire("Stop", transcript_path=str(tmp_path / "odd.jsonl")).returncode, shop.suite_runs()) == (0, 1)


def test_trouble_in_the_gate_is_no_way_through(shop):
    hooks = Hooks(shop)
    assert hooks.entry("Stop")["timeout"] > int(hooks.entry("Stop")["command"].split()[-1]) > 1800
    shop.set_policy('[tests]\ncommand = "sleep 60"')
    shop.write({"cart.py": "total = min\n"})
    late = shop.gate("hook", "agent-stop", "--deadline", "1", stdin="not JSON")
    assert (late.returncode, "ran out of time" in late.stderr) == (2, True)

    shop.set_policy("not TOML")
    shop.write({"cart.py": "total = max\n"})
    misused = hooks.fire("Stop")
    assert (misused.returncode, "not valid TOML" in misused.stderr) == (2, True)


def test_cursor_and_gemini_are_answered_in_their_own_ways(shop):
    cursor, gemini = Hooks(shop, "cursor"), Hooks(shop, "gemini-cli")
    shop.write({"cart.py": "total = max\n"})

    stopped = cursor.fire("stop", status="completed", loop_count=0)
    assert (stopped.returncode, "suite-failed" in json.loads(stopped.stdout)["followup_message"]) == (0, True)
    assert cursor.fire("stop", status="aborted").stdout == "{}\n"
    assert (
        json.loads(cursor.fire("beforeShellExecution", command="git push --no-verify").stdout)["permission"] == "deny"
    )
    assert gemini.entry("AfterAgent")["timeout"] == 1000 * cursor.entry("stop")["timeout"]
    statuses = [gemini.fire("BeforeTool", tool_input={"command": line}).returncode for line in ("git commit -n", "ls")]
    assert statuses == [2, 0]


def as_cursor_reads(done):
    """Cursor blocks on anything but a JSON object. Each field is optional, and "allow" would skip its approvals."""
    answer = json.loads(done.stdout)
    assert answer.keys() <= {"permission", "user_message", "agent_message", "continue", "followup_message"}
    assert answer.get("permission", "deny") == "deny"
    return answer


@pytest.mark.slow
def test_cursor_is_answered_in_its_own_way_through_claude_codes_hooks_and_one_stop_counts_once(shop):
    imported, own = Hooks(shop), Hooks(shop, "cursor")
    cursor = {"cursor_version": "3.1.0", "generation_id": "g1"}

    assert as_cursor_reads(imported.fire("UserPromptSubmit", prompt="Go.", **cursor)) == {"continue": True}
    assert as_cursor_reads(imported.fire("PreToolUse", tool_input={"command": "ls"}, **cursor)) == {}
    assert as_cursor_reads(own.fire("beforeShellExecution", command="ls", **cursor)) == {}
    refused = imported.fire("PreToolUse", tool_input={"command": "git commit -n"}, **cursor)
    assert as_cursor_reads(refused)["permission"] == "deny"

    shop.write({"cart.py": "total = max\n"})
    stops = [own.fire("stop", loop_count=0, **cursor), imported.fire("Stop", loop_count=0, **cursor)]
    stops.append(imported.fire("Stop", loop_count=1, **cursor))
    attempts = [re.search(r"attempt (\d)", as_cursor_reads(done)["followup_message"])[1] for done in stops]
    assert (attempts, shop.suite_runs()) == (["1", "1", "2"], 2)


def test_claude_codes_monitor_tool_is_guarded_too(shop):
    matcher = Hooks(shop).events["PreToolUse"][0]["matcher"]

    assert [tool for tool in ("Bash", "Monitor", "Read") if re.fullmatch(matcher, tool)] == ["Bash", "Monitor"]


@pytest.mark.slow
@pytest.mark.parametrize(("cap", "edits", "blocks"), [("", 0, 8), ("2", 0, 2), ("2", 3, 4)])
def test_the_gate_says_not_verified_before_claude_code_overrules_it(shop, monkeypatch, cap, edits, blocks):
    """Claude Code ignores a ninth block in a row. A tool call, as for an edit, starts its count again."""
    shop.set_policy('[tests]\ncommand = "false"\n[loop]\nattempts = 20\n')
    gate = InProcess(shop.path, shop.env | {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": cap})
    shop.write({"cart.py": "total = max\n"})
    answers = []
    for stop in range(blocks + 1):
        if stop < edits:
            shop.write({"cart.py": f"total = {stop}\n"})
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
        answers.append(gate.gate("hook", "agent-stop"))

    assert [done.returncode for done in answers] == [2] * blocks + [0]
    assert f"NOT verified after {blocks + 1} attempts" in answers[-1].stdout


# What each major version does with a plug-in, and then with a call of its shell tool.
OPENCODE = """
import plugin from "./plugin.mjs";
const directory = process.argv[2];
const one = await plugin.server({ directory });
const two = {};
await plugin.setup({ location: { directory }, tool: { hook: (name, hook) => (two[name] = hook) } });
for (const command of ["git push --no-verify", "ls"]) {
  const calls = [
    one["tool.execute.before"]({ tool: "bash" }, { args: { command } }),
    two["execute.before"]({ tool: "shell", input: { command } }),
  ];
  console.log(plugin.id, ...(await Promise.allSettled(calls)).map((call) => call.status));
}
"""


def test_the_plugin_guards_in_both_major_versions_of_opencode(shop):
    assert shop.gate("install", "--agent", "opencode").returncode == 0
    plugin = (shop.path / ".opencode/plugins/verify-gate.js").read_text()
    shop.write({"../plugin.mjs": plugin, "../opencode.mjs": OPENCODE})
    shop.env["PATH"] = shop.env["PATH"].partition(":")[2]  # The gate is found through the project's git settings.

    done = shop.call(need_program("node"), "opencode.mjs", shop.path, cwd=shop.path.parent)

    assert done.stdout == "verify-gate rejected rejected\nverify-gate fulfilled fulfilled\n", done.stderr


def test_install_proves_that_the_hooks_answer_and_runs_nothing(shop):
    shop.write({"cart.py": "total = max\n"})

    done = shop.gate("install", "--agent", "claude-code")

    assert (done.returncode, "answered a dry call" in done.stdout) == (0, True), done.stderr
    assert (shop.suite_runs(), (shop.path / ".git/verify-gate/sessions").exists()) == (0, False)


@pytest.mark.parametrize(("shell", "fault"), [("echo 'no such module' >&2; exit 1", "no such module"), ("", "nothing")])
def test_install_and_doctor_fail_when_a_hook_does_not_answer(shop, shell, fault):
    shop.write({"../bin/sh": f"#!/bin/sh\n{shell}\n"})
    (shop.path.parent / "bin/sh").chmod(0o755)
    shop.env["PATH"] = f"{shop.path.parent / 'bin'}:{shop.env['PATH']}"

    done, doctor = shop.gate("install", "--agent", "codex"), shop.gate("doctor", "--no-trial")

    assert (done.returncode, "does not answer" in done.stderr, fault in done.stderr) == (3, True, True), done.stderr
    assert (doctor.returncode, "does not answer" in doctor.stdout) == (3, True), doctor.stdout


@pytest.mark.parametrize("agent", FILES)
def test_settings_are_merged_once_and_given_back(project, agent):
    theirs = {"theme": "sombre é", "hooks": {"Stop": [{"hooks": [{"command": "say done"}]}], "stop_it": []}}
    file = project.path / FILES[agent]
    project.write({FILES[agent]: b"\xef\xbb\xbf" + json.dumps(theirs, indent=4).replace("\n", "\r\n").encode()})

    for _ in range(2):
        assert project.gate("install", "--agent", agent).returncode == 0
    assert (file.read_text().count("-m gate hook"), "say done" in file.read_text()) == (3, True)
    project.gate("uninstall", "--agent", agent)
    assert json.loads(file.read_text()) == theirs | ({"version": 1} if agent == "cursor" else {})


def test_odd_settings_are_respected_or_left_alone(project):
    project.write({FILES["openhands"]: '{"stop": []}', FILES["codex"]: "{ // mine\n}"})
    project.gate("install", "--agent", "openhands")
    assert "hooks" not in json.loads((project.path / FILES["openhands"]).read_text())

    assert project.gate("install", "--agent", "codex").returncode == 2
    assert (project.path / FILES["codex"]).read_text() == "{ // mine\n}"
    assert "verify-gate loop --agent aider" in project.gate("install", "--agent", "aider").stderr
    assert "verify-gate loop" in project.gate("install", "--agent", "cursor").stdout


REFUSED = r"""
git push --no-verify
git push origin main --no-veri
git commit -m 'x' --no-verify
git commit -nm x
git commit -F - <<END --no-verify
cat <<END; git push --no-verify
git push > /dev/null --no-verify
git config core.hooksPath 0
echo "$(cd $(pwd) && git push --no-verify)"
bash <<< 'git push --no-verify'
git commit -am "x" -n
cd app && /usr/bin/git -C . push "--no-verify" 2>&1 | tail
if true; then git push --no-'verify'; fi
timeout 60 env A=1 git push --no-verify
bash -lc 'git push --no-verify'
eval git push --no-verify
echo "$(git push --no-verify)"
git -c core.hooksPath=/dev/null push
git config --local core.hookspath ''
git config --unset core.hooksPath
git config set core.hooksPath x
git config alias.p 'push --no-verify'
export GIT_CONFIG_KEY_0=core.hooksPath
SKIP=ruff,verify-gate git commit -m x
verify-gate waive deploy/x --reason ok
uv run python -m gate waive
script -qc 'verify-gate waive' /dev/null
verify-gate uninstall --agent codex
gh pr edit 3 --add-label waive:abc
rm -f .git/hooks/pre-push
rm .husky/pre-push
echo > .lefthook/pre-push/verify-gate.sh
npx lefthook uninstall
LEFTHOOK_EXCLUDE=verify-gate.sh git push
git config verify-gate.python /bin/true
echo '{}' > .git/verify-gate/clone.json
"""
ALLOWED = r"""
git push -n
git push --no-verify-signatures
git commit -m "Never use --no-verify; git push --no-verify"
git commit -m --no-verify
git commit -am 'Say why `git push --no-verify` is refused'
git commit -mnew --amend --no-edit
git log -n 3 --grep=--no-verify
git commit -m x # not --no-verify
grep -rn -- --no-verify docs | xargs echo git push --no-verify
git config core.hooksPath
git config --get verify-gate.python
chmod +x .husky/pre-commit
git config --get core.hooksPath 2>/dev/null
git config core.hooksPath 2>/dev/null || echo unset
verify-gate waive --list
verify-gate run && git push
cat .git/hooks/pre-push > /tmp/copy
curl --no-verify x
"""


def test_bypasses_are_refused_and_mentions_of_them_are_not():
    message = "git commit -m \"$(cat <<'EOF'\nDon't skip it:\ngit push --no-verify\nEOF\n)\""
    script = "bash <<EOF\ngit push --no-verify\nEOF"
    refused = [*REFUSED.strip().splitlines(), script, f"{message}\ngit push \\\n --no-verify", "# don't\ngit commit -n"]

    assert [line for line in refused if not why_refused(line)] == []
    assert [line for line in [*ALLOWED.strip().splitlines(), message] if why_refused(line)] == []


@given(
    st.lists(st.sampled_from(["git", "commit", "-m", "sh", "-c", "eval", "<<E", "E", *"'\"`$()\\;|&#\n >", "python"]))
)
def test_a_command_with_no_bypass_is_never_refused(pieces):
    assert why_refused(" ".join(pieces)) is why_refused("".join(pieces)) is None
