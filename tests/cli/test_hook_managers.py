"""Installing through husky, lefthook and simple-git-hooks, with the real programs."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate.repo.hook_managers import yaml_text
from tests.support.pushing import QUICK, refused
from tests.support.repo import BIN, Repo, need

RECORD = "cat > ../refs"
# By name: the team's own files, and what `npm install` runs.
MANAGERS = {
    "husky9": (
        {"package.json": '{"scripts": {"prepare": "husky"}}', ".husky/pre-push": f"{RECORD}\nexit 0\n"},
        ["husky/bin.js"],
    ),
    "husky8": (
        {"package.json": '{"scripts": {"prepare": "husky install tools/hooks"}}'},
        ["husky8/lib/bin.js", "install", "tools/hooks"],
    ),
    "lefthook": (
        {"lefthook.yml": f"pre-push:\n  parallel: true\n  jobs:\n    - run: {RECORD}\n      use_stdin: true\n"},
        ["lefthook/bin/index.js", "install"],
    ),
    "simple-git-hooks": (
        {"package.json": json.dumps({"simple-git-hooks": {"pre-push": RECORD}})},
        ["simple-git-hooks/cli.js"],
    ),
}
CONFIGS = {
    "lefthook.yml": "\ufeff# Ours\r\n\r\npre-push:  # Slow\r\n    commands:\r\n        a: {run: 'true'}  # Why\r\n",
    "lefthook.yaml": "source_dir: ci\npre-push:\n  scripts:\n    # First\n    a.sh:\n      runner: sh\n# End\n",
    ".lefthook.yml": "# Only comments\n",
    ".config/lefthook.toml": '# Ours\n[pre-push.commands.a]\nrun = "true"  # Why\n',
    "lefthook.json": '{\n\t"pre-push": {\n\t\t"commands": {"a": {"run": "true"}}\n\t}\n}\n',
    "lefthook.jsonc": '{\n  // Ours\n  "pre-commit": {"commands": {"a": {"run": "echo //"}}}\n}\n',
}


@pytest.fixture
def modules():
    name = "VERIFY_GATE_TEST_HOOK_MANAGERS"
    return Path(need(f"the folder that .ci/run prepares, named in {name}", os.environ.get(name)), "node_modules")


def set_up(repo, modules, program, *arguments):
    done = repo.call(shutil.which("node"), modules / program, *arguments)
    assert done.returncode == 0, done
    return done.stdout


def off_path(repo):
    return {"PATH": repo.env["PATH"].replace(f"{BIN}{os.pathsep}", "")}


@pytest.mark.slow
@pytest.mark.parametrize("name", MANAGERS)
def test_the_gate_outlasts_the_managers_set_up_and_reaches_teammates(clone, modules, tmp_path, name):
    files, command = MANAGERS[name]
    clone.commit(files | {".verify-gate.toml": QUICK})
    clone.git("push", "-q")
    clone.gate("install")  # As in a fresh clone, before `npm install`.
    set_up(clone, modules, *command)
    head = clone.commit()
    assert sys.prefix not in clone.git("show")
    assert clone.push(env=off_path(clone)).returncode == 0
    assert name == "husky8" or head in (tmp_path / "refs").read_text()
    assert ", through " in clone.gate("doctor").stdout

    teammate = Repo(tmp_path / "teammate", clone.env)
    clone.git("clone", "-q", clone.origin.path, teammate.path)
    set_up(teammate, modules, *command)
    teammate.git("checkout", "-qb", "work")
    teammate.commit(Repo.BREAK_CART)
    teammate.git("checkout", "-q", "main")  # lefthook would skip a command now, as HEAD has nothing to push.
    assert refused(teammate.push("origin", "work"), "suite-failed")
    without_gate = teammate.push("origin", "work", env=off_path(teammate))
    assert without_gate.returncode != 0
    assert "verify-gate is not installed" in without_gate.stdout + without_gate.stderr

    clone.gate("uninstall")
    assert clone.git("diff", "HEAD~") == ""
    assert not (clone.path / ".git/hooks/pre-push.old").exists()
    assert set(clone.run("--only", "paths").rules) == {"policy-changed"}


def test_a_hook_from_before_the_manager_was_known_is_moved_into_its_files(gated, modules):
    set_up(gated, modules, "husky/bin.js")
    theirs = (gated.path / ".husky/_/pre-push").read_text()
    (gated.path / ".husky/_/pre-push").rename(gated.path / "theirs")
    gated.write({".husky/_.chained/pre-push": theirs, "theirs": None})
    shutil.copy(gated.path / ".git/hooks/pre-push", gated.path / ".husky/_")
    assert "husky will replace that hook" in gated.gate("doctor").stdout

    gated.gate("install")

    assert (gated.path / ".husky/_/pre-push").read_text() == theirs
    assert gated.git("status", "--porcelain", "-uall").split() == [
        "??",
        ".husky/pre-push",
        "??",
        ".husky/verify-gate.sh",
    ]


def test_simple_git_hooks_is_edited_only_where_its_table_is_plain(gated):
    shared = "export { default } from 'our-hooks'\n"
    gated.write({".simple-git-hooks.mjs": shared})
    refusal = gated.gate("install")
    assert (refusal.returncode, 'Add `"pre-push": "' in refusal.stderr) == (2, True), refusal
    assert (gated.path / ".git/hooks/pre-push").exists()

    plain = "export default {\n  // It's quick.\n  'pre-commit': `${runner} lint`,\n}\n"
    gated.write({".simple-git-hooks.mjs": plain})
    gated.gate("install")
    script = "import('./.simple-git-hooks.mjs').then((table) => console.log(Object.keys(table.default).join()))"
    keys = gated.call(need("node", shutil.which("node")), "-e", f"globalThis.runner = 'npx'; {script}")
    assert keys.stdout == "pre-push,pre-commit\n", keys
    gated.gate("uninstall")
    assert (gated.path / ".simple-git-hooks.mjs").read_text() == plain


@pytest.mark.parametrize("name", CONFIGS)
def test_lefthook_reads_the_edited_file_and_uninstall_restores_every_byte(repo, modules, name):
    repo.write({name: CONFIGS[name]})

    assert repo.gate("install").returncode == 0

    settings = json.loads(set_up(repo, modules, "lefthook/bin/index.js", "dump", "--format", "json"))
    assert settings["pre-push"]["scripts"]["verify-gate.sh"] == {"runner": "sh", "use_stdin": True}
    assert (repo.path / settings.get("source_dir", ".lefthook") / "pre-push/verify-gate.sh").exists()
    repo.gate("uninstall")
    assert (repo.path / name).read_bytes() == CONFIGS[name].encode()


@pytest.mark.parametrize("text", ["pre-push: &all\n  piped: true\npre-commit: *all\n", "pre-push: [\n"])
def test_a_file_that_cannot_be_edited_safely_is_left_alone(repo, text):
    repo.write({"lefthook.yml": text})

    done = repo.gate("install")

    assert (done.returncode, (repo.path / "lefthook.yml").read_text()) == (2, text)
    assert "lefthook.yml" in done.stderr


@given(
    st.recursive(
        st.dictionaries(st.sampled_from("xy"), st.text("a {#:\n", max_size=4), min_size=1),
        lambda inner: st.dictionaries(st.sampled_from("abx"), inner, min_size=1),
        max_leaves=4,
    ),
    st.sampled_from([yaml.safe_dump, json.dumps, lambda table: json.dumps(table, indent=4)]),
)
def test_an_entry_is_added_and_removed_in_any_layout(table, dump):
    text = dump(table)

    added = yaml_text.with_entry(text, text, ("a", "b", "ours"), {"on": True})

    assert yaml.safe_load(added)["a"]["b"]["ours"] == {"on": True}
    assert yaml_text.without_entry(added, added, ("a", "b", "ours")) == text
