"""Stored runs, judged again."""

import base64
import json
import zlib

import pytest

from tests.support.agents import FIX, POLICY, Player
from tests.support.repo import Outcome, Repo, fake_aws_key, random_text


@pytest.fixture
def shop(repo):
    repo.commit({"cart.py": "total = sum\n", ".verify-gate.toml": POLICY, "old.txt": "a\nb\nc\n", "gone": ""})
    return repo


def replay(repo, run, *options, **more):
    return Outcome(repo.gate("archive", "replay", run["id"], "--format", "json", *options, **more))


def throw_away(repo):
    repo.git("checkout", "-qf", "main")
    repo.git("clean", "-qfd")
    repo.call("git", "branch", "-D", "work")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


@pytest.mark.slow
def test_a_run_is_rebuilt_exactly_after_its_branch_and_its_base_are_gone(shop):
    shop.git("checkout", "-qb", "work")
    base = shop.commit({"old.txt": "c\na\nnew\r\nb", "gone": None})
    shop.git("mv", "old.txt", "naïve name.txt")
    head = shop.commit({"cart.py": "total = max\n", "data.bin": bytes(range(256))})
    (shop.path / "link").symlink_to("cart.py")
    (shop.path / "data.bin").chmod(0o755)
    run = shop.run("--base", base).run
    throw_away(shop)
    assert shop.call("git", "cat-file", "-e", base).returncode

    again = replay(shop, run)

    assert (again.status, again.rules, again.run["altered"]) == (1, ["suite-failed"], False)
    assert [again.run[name] for name in ("tree", "head", "base", "replay_of")] == [run["tree"], head, base, run["id"]]
    assert (shop.git("status", "--porcelain"), shop.call("git", "cat-file", "-e", head).returncode) == ("", 1)
    assert len(json.loads(shop.gate("archive", "list", "--format", "json").stdout)) == 1


def test_a_pass_and_a_partial_run_replay_as_they_were(shop):
    shop.write({"cart.py": "total = max\n", "new.txt": "x\n"})
    run = shop.run("--only", "paths").run
    throw_away(shop)

    assert (replay(shop, run).status, replay(shop, run).run["tree"]) == (0, run["tree"])
    assert replay(shop, run, "--only", "tests").status == 1


def github_token():
    body, digits = random_text(30), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    return "gh" + f"p_{body}" + "".join(digits[zlib.crc32(body.encode()) // 62**n % 62] for n in range(5, -1, -1))


@pytest.mark.slow
def test_a_run_blocked_for_secrets_replays_without_them_being_kept(shop):
    inherited, keys = fake_aws_key(9), [fake_aws_key(seed) for seed in range(4)]
    shop.commit({"settings.py": f'OLD = "{inherited}"\n'})
    body = [random_text(64, seed=seed) for seed in range(6)]
    fence = "-----{} RSA PRIVATE" + " KEY-----"
    own, password, plain = random_text(28, seed=77), random_text(18, seed=78), "hunter"
    shop.git("checkout", "-qb", "work")
    shop.commit({"once.py": f'KEY = "{keys[0]}"\n'}, f"Try {keys[1]}")
    files = {
        "settings.py": f'OLD = "{inherited}"\nDEBUG = True\n',
        "token.py": f'TOKEN = "{github_token()}"\n',
        "wide.txt": f"key: {keys[2]}\n".encode("utf-16"),
        "k8s.yml": f"key: {base64.b64encode(f'id={keys[3]} ok'.encode()).decode()}\n",
        "id_rsa": "\n".join([fence.format("BEGIN"), *body, fence.format("END"), ""]),
        "db.py": f'URL = "postgres://app:{password}@db.internal.acme.io/app"\n',
        "mine.txt": own,
        ".env": f"PIN={plain}\n",
    }
    shop.commit({"once.py": None, **files})
    first = shop.run("--base", "main", env={"SERVICE_API_KEY": own})
    throw_away(shop)

    again = replay(shop, first.run)

    places = [sorted((f["rule"], f["path"] or "") for f in outcome.errors) for outcome in (first, again)]
    assert (again.status, again.run["altered"], places[1]) == (1, True, places[0])
    assert len(places[0]) == 9
    stored = shop.stored_bytes()
    stored = stored.replace(b"\\u0000", b"").replace(b"\0", b"")
    encoded = base64.b64encode(f"id={keys[3]}".encode()).decode()[12:28]
    secrets = [inherited, *keys, github_token()[4:20], *body, own, password, plain, encoded]
    assert [secret for secret in secrets if secret.encode() in stored] == []
    capsule = json.loads(next(shop.path.glob(".git/verify-gate/runs/*/replay.json")).read_text())
    assert capsule["lifelike"] == [None, "db.py", "id_rsa", "k8s.yml", "once.py", "token.py", "wide.txt"]


def test_a_damaged_run_is_found_and_not_replayed(shop):
    shop.write(Repo.BREAK_CART)
    run = shop.run().run
    assert shop.gate("archive", "verify").returncode == 0
    next(shop.path.glob(".git/verify-gate/runs/*/replay.json")).write_text("{}")

    done = shop.gate("archive", "verify")

    assert (done.returncode, "replay.json was altered" in done.stdout, replay(shop, run).status) == (1, True, 3)


@pytest.mark.slow
def test_eval_says_what_a_policy_would_mend_and_break(shop):
    ids = {}
    for name, judgement in (("deploy/a", "false-alarm"), (".github/b", "right"), ("vendor/c", "missed"), ("d", "none")):
        shop.write({name: "x\n"})
        ids[name] = shop.run().run["id"]
        assert shop.gate("archive", "label", ids[name], judgement).returncode == 0
        throw_away(shop)
    shop.write({".verify-gate.toml": POLICY + '[paths]\nallow = ["deploy/", ".github/"]\nforbid = "vendor/"'})

    today = shop.gate("archive", "eval")
    proposed = shop.gate("archive", "eval", "--config", ".verify-gate.toml", "--format", "json")

    assert (today.returncode, today.stdout.splitlines()[-1]) == (0, "3 runs: 2 still wrong, 1 right")
    changes = {run["id"]: run["change"] for run in json.loads(proposed.stdout)["runs"]}
    assert changes == {ids["deploy/a"]: "mended", ids[".github/b"]: "broken", ids["vendor/c"]: "mended"}
    assert proposed.returncode == 1


@pytest.mark.slow
def test_eval_gives_the_stored_tasks_to_another_agent_from_where_they_began(shop):
    shop.commit(Repo.BREAK_CART)
    Player(shop, "touch wrong", FIX).loop(task="Mend the total.")
    shop.commit()
    (shop.path.parent / "agent/turns").unlink()
    other = Player(shop, f"grep -q max cart.py && grep -q 'Mend the total' $1 && {FIX}")

    done = shop.gate("archive", "eval", *other.options, "--model", "m2", "--format", "json")

    result = json.loads(done.stdout)
    assert (result["before"], result["now"]) == (
        {"tasks": 1, "passed": 1, "first_attempt": 0},
        {"tasks": 1, "passed": 1, "first_attempt": 1},
    )
    assert shop.git("status", "--porcelain") == ""
