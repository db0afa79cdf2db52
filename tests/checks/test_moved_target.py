"""A target that has moved is named, and the merge with it is tested."""

import pytest

from tests.support.pushing import refused, teammate_pushes

# It fails once each side has added a file to `flags`, or one is named `red`. Each run leaves a line.
SUITE = '[tests]\ncommand = "echo >> {}/runs; test $(ls flags | wc -l) -lt 3 && test ! -e flags/red"\n'
LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture
def branched(clone, tmp_path):
    """Takes more of the policy, and leaves the clone on a branch with an uncommitted flag."""

    def start(policy=""):
        clone.commit({".verify-gate.toml": SUITE.format(tmp_path) + policy, "flags/keep": "", "notes": LINES})
        clone.git("push", "-q")
        clone.git("checkout", "-qb", "work")
        clone.write({"flags/ours": "ours"})
        return clone

    return start


def move_target(repo, files):
    teammate_pushes(repo, files)
    repo.git("fetch", "-q")


def told(repo):
    outcome = repo.run("--only", "tests")
    return outcome.status, [finding["rule"] for finding in outcome.findings]


@pytest.mark.slow
def test_a_red_merge_warns_and_a_pass_is_reused_only_for_the_same_target(branched, tmp_path):
    repo = branched()
    repo.write({"notes": f"Ours\n{LINES}"})
    move_target(repo, {"notes": None, "renamed": f"{LINES}Theirs\n"})
    assert told(repo) == told(repo) == (0, ["target-moved"])
    assert (tmp_path / "runs").read_text().count("\n") == 2

    move_target(repo, {"flags/theirs": "theirs"})
    assert told(repo) == (0, ["merge-fails"])
    assert repo.git("status", "--porcelain").split() == ["M", "notes", "??", "flags/ours"]


@pytest.mark.parametrize(
    ("policy", "theirs", "rule"),
    [
        ("", {"flags/ours": "theirs"}, "merge-conflict"),
        ("", {"flags/red": ""}, "target-moved"),
        ("try_merge = false\n", {"flags/theirs": ""}, "target-moved"),
    ],
)
def test_a_conflict_a_red_target_and_an_untried_merge_are_notes(branched, policy, theirs, rule):
    repo = branched(f'{policy}[rules]\nmerge-fails = "error"\n')
    move_target(repo, theirs)

    assert told(repo) == (0, [rule])


@pytest.mark.slow
def test_the_policy_can_block_a_push_whose_merge_with_an_unfetched_target_fails(clone):
    clone.set_policy('[rules]\nmerge-fails = "error"\n')
    clone.git("push", "-q")
    clone.gate("install")
    renamed = {name: (clone.path / name).read_text().replace("total", "add") for name in ("cart.py", "test_cart.py")}
    teammate_pushes(clone, renamed | {"test_red.py": "def test_red():\n    assert 0\n"})
    clone.git("checkout", "-qb", "work")
    clone.commit({"test_one.py": "import cart\n\ndef test_one():\n    assert cart.total([1]) == 1\n"})

    done = clone.push()

    assert refused(done, "merge-fails"), done
    assert "1 commit behind. Merged with it, this fails: test_one.py::test_one\n" in done.stdout
