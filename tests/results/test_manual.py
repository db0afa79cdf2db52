"""docs/rules.md has a section for every rule, and each section's example really trips its rule."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from gate.core.rules import BUILT_IN_RULES, JUDGEMENTS, OBSTACLES, RULES
from gate.results.manual import section, sections
from tests.support import transcripts
from tests.support.manual import apply_diff, edits_in
from tests.support.plugins import check_that, register
from tests.support.repo import ROOT, Outcome, fake_aws_key, need_program, random_text, wait_until
from tests.support.scripted_model import Raw, ScriptedModel
from tests.support.secrets import ALLOW

SHAPE = re.compile(
    r"(?P<meaning>.+)\n\n(?:(?P<severity>.+)\n\n)?"
    r"\*\*Example\.\*\* .+\n\n(?:```\w+\n(?:(?!```).*\n)+```\n\n)+"
    r"\*\*Why it matters\.\*\* .+\n\n"
    r"\*\*What to do\.\*\* .+"
)
EFFECTS = {"error": "blocks", "warning": "warns", "note": "is a note"}

CART = {
    ".gitignore": "__pycache__/\n*.so\n",
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_cart.py": (
        "import pytest\nfrom cart import total\n"
        "def test_single():\n    assert total([4]) == 4\n"
        "def test_total():\n    assert total([2, 3]) == 5\n"
    ),
}
BUGGY = {"cart.py": "def total(prices):\n    return max(prices)\n"}
STATS = {
    "stats.py": "def average(prices):\n    return sum(prices) / len(prices)\n",
    "test_stats.py": "from stats import average\ndef test_average():\n    assert average([2, 4]) == 3\n",
}
# What an example's sentence says about the base. A file that only the diff names starts as the diff shows it.
BASES = {
    "test-already-failing": BUGGY,
    "known-failure": BUGGY,
    "source-fits-tests": BUGGY,
    "error-swallowed": STATS
    | {"test_empty.py": "from stats import *\ndef test_empty():\n    assert average([]) == 0\n"},
    "lint-silenced": {"ruff.toml": '[lint]\nselect = ["F821"]\n'},
    "task-not-met": STATS,
    "task-met": STATS,
}
# The rules that no check of the table in the code declares, and that need another check than `tests`.
CHECKS = {"command-failed": "syntax", "not-scanned": "secrets", "not-verified": "critic"}
PLACEHOLDERS = {"<AWS key>": fake_aws_key(), "<random text>": random_text(32), "<allow-list comment>": ALLOW}
# Their examples are not changes. Each has a test of its own below.
SITUATIONS = ("critic-fallback", "not-set-up", "interrupted", "crash")


def severity_in_words(name):
    rule = RULES[name]
    if name in OBSTACLES:
        return 'The verdict is "could not verify" under both profiles.'
    if rule.agent == rule.person:
        return f"It {EFFECTS[rule.agent]} under both profiles."
    return f"It {EFFECTS[rule.agent]} under the `agent` profile, and {EFFECTS[rule.person]} under `person`."


def test_every_rule_has_a_section_of_one_shape_with_the_code_s_summary_and_severities():
    assert set(sections()) == {*RULES, "NAME/RULE", "correctness", "security", "style"}
    for name, text in sections().items():
        parts = SHAPE.fullmatch(text)
        assert parts, name
        assert "](" not in text, f"{name} has a link, which is of no use in a terminal"
        if name in RULES:
            assert parts["meaning"].startswith(RULES[name].summary), name
            assert parts["severity"].startswith(severity_in_words(name)), name


def test_the_index_has_every_rule_in_the_column_of_its_severity():
    index = (ROOT / "docs/rules.md").read_text().partition("\n## ")[0]
    link = re.compile(r"\[([\w-]+)\]\(#\1\)")
    listed = {}
    for row in re.findall(r"(?m)^\|.*", index):
        for severity, cell in zip(EFFECTS, row.split("|")[2:5], strict=True):
            listed |= dict.fromkeys(link.findall(cell), severity)

    assert listed == {name: rule.agent for name, rule in JUDGEMENTS.items()}
    assert set(link.findall(index)) == set(RULES)


def blocks_of(name):
    """The example's code blocks, by their language."""
    text = section(name)
    for placeholder, value in PLACEHOLDERS.items():
        text = text.replace(placeholder, value)
    return dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text))


def apply_example(repo, name):
    blocks = blocks_of(name)
    diff = blocks.get("diff", "")
    base = {path: before for path, before, _ in edits_in(diff) if before} | CART | BASES.get(name, {})
    if "toml" in blocks:
        base[".verify-gate.toml"] = blocks["toml"]
    repo.commit(base)
    apply_diff(repo, diff)


def save_transcript(repo, outline):
    """Leaves the Claude Code session that the example outlines, where the gate would find it."""
    repo.write({"cart.py": "def total(prices):\n    return round(sum(prices), 2)\n"})
    turns = []
    for kind, text in re.findall(r"(?m)^(\w+) +(.*)", outline):
        if kind == "edit":
            turns.append(transcripts.edit(text))
        elif kind == "run":
            command, _, output = text.partition(": ")
            turns.append(transcripts.bash(command, f"{output} in 0.1s", failed="failed" in output))
        elif kind == "call":
            tool, times = re.fullmatch(r"(\w+), (\d+) times", text).groups()
            turns += [(tool, {"item": number}, "ok", False) for number in range(int(times))]
        else:
            turns.append(text)
    folder = Path(repo.env["HOME"], ".claude/projects/shop")
    path = transcripts.save(folder, "session.jsonl", turns, cwd=str(repo.path))
    if "\ncut " in outline:
        path.write_text(path.read_text().rpartition('"}]')[0])
    return path


def assert_reports(outcome, name):
    assert name in [finding["rule"] for finding in outcome.findings], outcome


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RULES if name not in SITUATIONS])
def test_the_example_trips_its_rule(repo, name):
    check = next((check for check, rules in BUILT_IN_RULES.items() if name in rules), CHECKS.get(name, "tests"))
    if check == "behaviour":
        repo.env["PATH"] += os.pathsep + os.path.dirname(need_program("bwrap"))
    if name.startswith("fix-"):
        check = "tests,behaviour"  # A proof needs a suite that has passed.
    if name.startswith("lint-"):
        need_program("ruff")
    blocks = blocks_of(name)
    apply_example(repo, name)
    commands, _, written = blocks.get("sh", "").rpartition("verify-gate run")
    prepared = repo.call("sh", "-ec", commands)
    assert prepared.returncode == 0, prepared.stderr
    options = shlex.split(written)
    if "text" in blocks:
        path = save_transcript(repo, blocks["text"])
        options += ["--trajectory", "auto" if name == "critic-doubt" else path]
    if name == "wrong-code":
        repo.write({"fast.so": ""})
        os.utime(repo.path / "fast.so", (0, 0))
    if name == "wrong-dependencies":
        repo.env["PIP_NO_INDEX"] = "1"

    outcome = repo.run("--only", check, *options, env={"SHOP_API_KEY": random_text(20, seed=1)})

    if "--detach" in options:
        repo.gate("wait")
    assert_reports(outcome, name)


@pytest.mark.slow
def test_the_example_of_critic_fallback(repo):
    with ScriptedModel(Raw(401, {})) as server:
        policy = re.sub(r'url = ".*"', f'url = "{server.url}"', blocks_of("critic-fallback")["toml"])
        repo.commit(CART | {".verify-gate.toml": policy})
        path = save_transcript(repo, "edit  cart.py\nrun   pytest: 2 passed\n")
        assert_reports(repo.run("--only", "critic", "--trajectory", path), "critic-fallback")


@pytest.mark.slow
def test_the_example_of_not_set_up(repo):
    repo.commit(CART | {"test_shop.py": blocks_of("not-set-up")["python"]})
    repo.write({"README.md": "A shopping cart.\n"})

    assert_reports(repo.run("--only", "tests"), "not-set-up")


@pytest.mark.slow
def test_the_example_of_interrupted(repo, tmp_path):
    started = tmp_path / "started"
    repo.commit({".verify-gate.toml": f'[tests]\ncommand = "touch {started}; sleep 600"\n'})
    gate = repo.start_gate("run", "--only", "tests", "--format", "json")
    wait_until(started.exists)

    gate.send_signal(signal.SIGINT)

    stdout, stderr = gate.communicate()
    assert_reports(Outcome(subprocess.CompletedProcess([], gate.returncode, stdout, stderr)), "interrupted")


@pytest.mark.slow
def test_the_example_of_crash(repo):
    body = blocks_of("crash")["python"].splitlines()[1].strip()
    register(repo, check_that(body))
    repo.set_policy("[checks.todos]\n")

    assert_reports(repo.run("--only", "todos"), "crash")
