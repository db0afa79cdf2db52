"""One search finds a run by any part of what it is about."""

import pytest

from tests.support.archive import listed
from tests.support.repo import Repo
from tests.support.served_archive import ServedArchive

TESTS = "from cart import total\n\n\ndef test_discount():\n    assert total([2, 3]) == 5\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("search") / "project")
    repo.commit(Repo.CART | {"test_cart.py": TESTS, ".verify-gate.toml": '[rules]\nforbidden-path = "warning"\n'})
    repo.write(Repo.BREAK_CART)
    failed = repo.run("--only", "tests", "--agent", "claude-code", "--task", "Apply [the] coupon.\nRound down.")
    repo.git("checkout", "-qfb", "feature/Sizes")
    repo.write({"deploy/größe.png": b"\0", "deploy/two words.yml": "testRounding: on\n"})
    repo.git("mv", ".gitignore", "ignöred")
    warned = repo.run("--only", "paths", "--agent", "codex", "--model", "small-1")
    repo.gate("archive", "label", warned.run["id"], "missed", "--cause", "ops", "--note", "Überprüfung needed")
    repo.ids = {"failed": failed.run["id"], "warned": warned.run["id"]}
    repo.server = ServedArchive(repo)
    yield repo
    repo.server.stop()


def test_a_run_is_found_by_each_part_in_any_case(shop):
    finds = {
        "failed": ["test_discount", "DISCOUNT", "cart.py", "claude", "test-fail", "round down", "[the]", "main"],
        "warned": [
            "Codex",
            "forbidden",
            "GRÖSSE",
            "gro\u0308ße.png",
            "two words",
            ".gitignore",
            "sizes",
            "ÜBERPRÜ",
            "testround",
        ],
    }
    for name, run_id in shop.ids.items():
        for search in [*finds[name], run_id, run_id[-6:], listed(shop, "--search", run_id)[0]["tree"][:7]]:
            assert [run["id"] for run in shop.server.get("runs", search=search)["runs"]] == [run_id], search


def test_what_is_no_part_of_a_run_finds_nothing(shop):
    for search in ("claude codex", "*", "c?dex", "[a-z]", "%", "' OR 1 --", "test\0zebra"):
        assert shop.server.get("runs", search=search)["runs"] == [], search


def test_names_are_suggested_before_sentences(shop):
    suggested = shop.server.get("runs", search="DISC")["suggestions"]

    assert [each["kind"] for each in suggested] == ["test", "finding"]
    assert suggested[0]["text"] == "test_discount"


def test_the_command_line_searches_too(shop):
    too_long = shop.gate("archive", "list", "--search", " ".join(map(str, range(31))))

    assert [run["id"] for run in listed(shop, "--search", "Ops", "--verdict", "passed")] == [shop.ids["warned"]]
    assert (too_long.returncode, "30 words" in too_long.stderr) == (2, True)
