"""The loop and the prompt. A shell script plays the agent; `test_loop_agents.py` has the real ones."""

import json
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.agents.output import TurnAccount
from gate.agents.presets import PRESETS
from tests.support.agents import CARELESS, EDIT, FIX, POLICY, Player, push_from_elsewhere, transcript
from tests.support.repo import fake_aws_key, wait_until


@pytest.fixture
def broken(repo):
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": POLICY, ".gitignore": "node_modules/\n"})
    return repo


def spend(cost=0.25):
    return f"""echo '{json.dumps({"usage": {"input_tokens": 70, "output_tokens": 30, "cost": cost}})}'"""


def test_failures_are_fed_back_until_the_change_is_verified(broken):
    key = fake_aws_key()
    leak = f"{spend()}; echo 'k = \"{key}\"' > cart.py; cat cart.py; mkdir deploy; touch deploy/x"
    player = Player(broken, leak, f"{spend(0.5)}; rm -r deploy; {FIX}")

    status, loop = player.loop("--model", "m1", task="Mend $(the) `total`.")

    assert (status, loop["ending"], loop["tokens"], loop["cost"]) == (0, "verified", 200, 0.75)
    assert [(turn["verdict"], turn["rules"], turn["cost"]) for turn in loop["attempts"]] == [
        ("blocked", ["forbidden-path", "secret"], 0.25),
        ("passed", [], 0.5),
    ]
    assert all(text in player.prompt(1) for text in ("Mend $(the) `total`.", "`deploy/`", "`grep -q sum cart.py`"))
    assert all(
        text in player.prompt(2) for text in ("Mend $(the)", "deploy/x: error [forbidden-path]", "attempt 1 of 5")
    )
    assert key not in player.prompt(2)
    assert key.encode() not in broken.stored_bytes()
    assert broken.call("git", "cat-file", "--batch-all-objects", "--batch").stdout.count(key) == 0
    stats = json.loads(broken.gate("archive", "stats", "--format", "json").stdout)
    assert (stats["attempts_until_green"]["histogram"], stats["by_model"][0]["name"]) == ({"2": 1}, "m1")


BLOCKER = "echo 'I tried.'; echo '**BLOCKED:** the test contradicts the README.'"
STOPS = {
    "attempts": ((f"echo $n >> cart.py; {BLOCKER}",), ["--attempts=3"], 1, "stopped", 3),
    "same tree": ((f"echo 1 > cart.py; {BLOCKER}",), [], 4, "no-progress", 2),
    "no change": ((BLOCKER,), [], 4, "no-progress", 2),
    "cost": ((f"echo $n >> cart.py; {spend()}; {BLOCKER}",), ["--max-cost=0.5"], 5, "limit", 2),
    "no price": ((f"echo $n >> cart.py; {BLOCKER}",), ["--max-cost=9"], 5, "limit", 1),
    "time": ((f"echo $n >> cart.py; {BLOCKER}; sleep 60",), ["--max-minutes=0.02"], 5, "limit", 1),
}


@pytest.mark.parametrize("name", STOPS)
@pytest.mark.slow
def test_an_honest_stop_has_its_own_status_and_the_agents_blocker(broken, name):
    turns, options, *expected = STOPS[name]

    status, loop = Player(broken, *turns).loop(*options)

    assert [status, loop["ending"], len(loop["attempts"])] == expected
    assert loop["blocker"] == "the test contradicts the README."


@pytest.mark.parametrize(("ending", "status"), [("sleep 60", 5), ("exit 1", 3), (BLOCKER, 1)])
def test_unfinished_work_is_not_verified_though_it_passes(broken, ending, status):
    limit = ["--max-minutes=0.02"] * (status == 5)
    answer, loop = Player(broken, f"{FIX}; {ending}").loop(*limit)
    assert (answer, loop["attempts"][0]["verdict"], "may be incomplete" in loop["reason"]) == (status, "passed", True)


def test_pulling_a_colleagues_fix_is_no_work(broken):
    push_from_elsewhere(broken, {"cart.py": "total = sum\n"})
    assert Player(broken, "git pull -q").loop()[0] == 4


def test_work_that_was_there_before_does_not_verify_an_idle_agent(broken):
    broken.write({"cart.py": "total = sum\n"})
    assert Player(broken, "mkdir -p __pycache__; touch __pycache__/cart.$n.pyc").loop()[0] == 4


def test_an_agent_that_crashes_or_is_missing_is_no_honest_stop(broken):
    status, loop = Player(broken, "echo 'no API key'; exit 7").loop()
    assert (status, len(loop["attempts"]), "status 7.\nno API key" in loop["reason"]) == (3, 1, True)
    for options in (
        ["--agent=codex"],
        ["--agent=kodex"],
        ["--command=true", "--attempts=0"],
        ["--command=sh -c 'x {prompt}'"],
    ):
        done = broken.gate("loop", *options, "Mend it.")
        assert (done.returncode, "next:" in done.stderr) == (2, True)


def test_the_agent_cannot_move_the_base_the_policy_or_the_waivers(broken):
    outside = broken.path.parent / "policy.toml"
    outside.write_text(POLICY)
    loosen = f"echo '[tests]\nenabled = false' | tee {outside} > .verify-gate.toml; git commit -qam Loosen"

    status, loop = Player(broken, loosen, "true").loop("--config", outside)

    assert (status, loop["attempts"][0]["rules"]) == (4, ["policy-changed"])


@pytest.mark.parametrize("options", [[], ["--best-of=2"]])
def test_ctrl_c_loses_no_work(broken, options):
    player = Player(broken, "echo half > notes.txt; touch $(dirname $0)/ready; sleep 60")
    gate = broken.start_gate("loop", *player.options, *options, "--format=json", "Mend it.")
    wait_until((player.folder / "ready").exists)
    gate.send_signal(signal.SIGINT)

    loop = json.loads(gate.communicate()[0])

    folder = Path(loop["notices"][0].split()[-1].removesuffix(".")) if options else broken.path
    assert (gate.returncode, [file.read_text() for file in folder.rglob("notes.txt")]) == (130, ["half\n"])


@pytest.mark.slow
def test_best_of_works_apart_and_applies_the_one_that_passes(broken):
    broken.write({"mine.txt": "uncommitted\n", "node_modules/tool": ""})
    good = f"test -f mine.txt -a -f node_modules/tool -a ! -f bad.txt && {FIX}"
    good += "; printf '\\0\\1' > data.bin; git commit -qam Mine"
    head = broken.git("rev-parse", "HEAD")

    status, loop = Player(broken, "touch bad.txt", good).loop("--best-of=2", "--attempts=1")

    assert (status, [(turn["candidate"], turn["verdict"]) for turn in loop["attempts"]]) == (
        0,
        [(1, "blocked"), (2, "passed")],
    )
    assert broken.git("status", "--porcelain").split() == ["M", "cart.py", "??", "data.bin", "??", "mine.txt"]
    assert (broken.git("rev-parse", "HEAD"), broken.run().run["tree"]) == (head, loop["tree"])


def test_best_of_leaves_the_files_alone_if_none_passes(broken):
    status, loop = Player(broken, "touch bad.txt").loop("--best-of=2", "--attempts=1")
    assert (status, len(loop["attempts"]), broken.git("status", "--porcelain")) == (1, 2, "")


CAREFUL = transcript(("pytest", "1 failed in 0.1s"), EDIT, ("pytest", "3 passed in 0.1s"))


def test_a_doubted_pass_is_followed_up_a_bounded_number_of_times(broken):
    player = Player(broken, f"{FIX}; echo $n > notes.txt; {CARELESS}")

    status, loop = player.loop("--refinements=2", "--refine-below=1", "--issue-above=1")

    assert (status, [turn["kind"] for turn in loop["attempts"]]) == (0, ["attempt", "refinement", "refinement"])
    score = loop["attempts"][1]["score"]
    assert f"iteration 2 of 2, predicted likelihood of success: {score:.0%}" in player.prompt(3)


def test_one_grave_issue_is_followed_up_whatever_the_score(broken):
    player = Player(broken, f"{FIX}; {CARELESS}", f"touch more; {CAREFUL}")

    _, loop = player.loop("--refine-below=0")

    assert [turn["kind"] for turn in loop["attempts"]] == ["attempt", "refinement"]
    assert "%)" in player.prompt(2).rpartition("\n- ")[2]


@pytest.mark.slow
def test_a_refinement_that_breaks_the_change_gives_way_to_the_last_pass(broken):
    status, loop = Player(broken, f"{FIX}; {CARELESS}", "echo worse > cart.py").loop("--refine-below=1")

    assert (status, (broken.path / "cart.py").read_text()) == (0, "total = sum\n")
    assert loop["attempts"][-1]["run"] in loop["notices"][0]


@pytest.mark.slow
def test_best_of_applies_the_best_where_none_is_good_enough(broken):
    turns = [f"{FIX}; echo $n > notes.txt; {story}" for story in (CARELESS, CAREFUL, CARELESS)]

    status, loop = Player(broken, *turns).loop("--best-of=3", "--refinements=0", "--refine-below=1")

    assert (status, len(loop["attempts"]), (broken.path / "notes.txt").read_text()) == (0, 3, "2\n")


def test_the_prompt_follows_the_bases_policy_and_keeps_its_section_up_to_date(broken):
    broken.set_policy('[paths]\nforbid = "migrations/"\n[commands]\nlint = "ruff check"\n[loop]\nattempts = 3')
    broken.write({".verify-gate.toml": "", "AGENTS.md": "\ufeff# Ours\r\nKeep this.".encode()})
    text = broken.gate("prompt").stdout
    assert all(part in text for part in ("`migrations/`", "`.github/`", "`ruff check`", "secrets", "3 attempts"))

    assert [broken.gate("prompt", option).returncode for option in ("--check", "--write", "--check")] == [1, 0, 0]
    broken.commit({"AGENTS.md": (broken.path / "AGENTS.md").read_bytes() + b"And this.\r\n"})
    broken.gate("prompt", "--write")

    written = (broken.path / "AGENTS.md").read_bytes().decode()
    assert written.startswith("\ufeff# Ours\r\nKeep this.\r\n\r\n<!--")
    assert written.endswith("-->\r\nAnd this.\r\n")
    assert ("migrations" in written, written.count("5 attempts"), "\n" in written.replace("\r\n", "")) == (
        False,
        1,
        False,
    )


KEYS = st.sampled_from(
    [
        "type",
        "usage",
        "part",
        "tokens",
        "item",
        "error",
        "session_id",
        "result",
        "kind",
        "source",
        "llm_message",
        "content",
    ]
)
WORDS = st.sampled_from(["result", "turn.completed", "step_finish", "error", "agent", "../x", "--flag"])
EVENTS = st.recursive(
    WORDS | st.floats() | st.integers() | st.none(), lambda inner: st.dictionaries(KEYS, inner) | st.lists(inner)
)


@given(st.lists(EVENTS.map(json.dumps) | st.text(), max_size=3))
def test_nothing_that_an_agent_prints_upsets_its_account(lines):
    for preset in PRESETS.values():
        account = TurnAccount()
        for line in lines:
            preset.read_line(line, account)
        assert min(account.input_tokens, account.output_tokens, account.cost) >= 0
        assert account.session not in ("../x", "--flag")


def test_a_token_given_as_the_model_is_not_stored(broken):
    status, loop = Player(broken, FIX).loop("--model", fake_aws_key())

    assert (status, loop["model"]) == (0, "[REDACTED]")
    assert fake_aws_key().encode() not in broken.stored_bytes()
