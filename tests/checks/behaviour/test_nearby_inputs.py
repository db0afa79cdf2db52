"""Inputs near those of the tests, on real Python projects, in the real sandbox."""

import json
import os
import re
import socket
import sys

import pytest

from tests.support.agents import Player
from tests.support.repo import fake_aws_key, need_program, need_python

POLICY = "[behaviour]\ninputs = 600\n"
SHOP = """\
import random
import time
import uuid


def shipping(price, quantity):
    if price * quantity >= 4711:
        return 0
    return 5


def initials(name):
    return name[:1].upper()


def ranked(scores):
    return sorted(scores)


def receipt(total):
    return {"id": str(uuid.uuid4()), "at": time.time(), "total": round(total, 2)}


def lucky(names):
    return random.choice(sorted(names))


def tags(text):
    return list(set(text.split()))


class Cart:
    def __init__(self, limit=3):
        self._items = []
        self._limit = limit

    def add(self, name, price):
        if len(self._items) == self._limit:
            raise ValueError("The cart is full.")
        self._items.append((name, price))

    def total(self):
        return sum(price for _, price in self._items)
"""
TESTS = """\
from shop import Cart, initials, lucky, ranked, receipt, shipping, tags


def test_all():
    assert shipping(20, 3) == 5
    assert shipping(9000, 1) == 0
    assert initials("ada") == "A"
    assert ranked([1, 2, 3]) == [1, 2, 3]
    assert receipt(2.5)["total"] == 2.5
    assert lucky(["a", "b", "c"]) in "abc"
    assert len(tags("red green blue grey")) == 4


def test_cart():
    cart = Cart()
    cart.add("tea", 2)
    cart.add("jam", 3)
    assert cart.total() == 5
"""


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


def with_sandbox(repo, files, policy=POLICY):
    repo.env["PATH"] += os.pathsep + os.path.dirname(need_program("bwrap"))
    repo.commit({".gitignore": "__pycache__/\n", ".verify-gate.toml": policy, **files})
    return repo


@pytest.fixture
def shop(repo):
    return with_sandbox(repo, {"shop.py": SHOP, "test_shop.py": TESTS})


def judge(repo, *options):
    return repo.run("--only", "tests,behaviour", "--no-cache", *options)


def messages(done):
    return [finding["message"] for finding in done.checks["behaviour"]["findings"]]


def test_slips_that_the_suite_misses_are_shown_and_block_only_a_refactoring(shop):
    slips = (
        (">= 4711", "> 4711"),
        ("name[:1]", "name[0]"),
        ("return sorted(scores)", "scores.sort()\n    return scores"),
    )
    shop.write({"shop.py": edited(SHOP, *slips, ("round(total, 2)", "round(total, 1)"))})

    done, refactoring = judge(shop), judge(shop, "--intent", "refactor")

    assert (done.status, refactoring.status) == (0, 1), done
    assert messages(done) == messages(refactoring)
    by_function = {re.match(r"`(\w+)", finding["message"])[1]: finding for finding in done.findings}
    assert {name: (each["rule"], each["severity"], each["line"]) for name, each in by_function.items()} == {
        "initials": ("new-crash", "warning", 13),
        "ranked": ("behaviour-changed", "note", 18),
        "receipt": ("behaviour-changed", "note", 22),
        "shipping": ("behaviour-changed", "note", 7),
    }
    assert by_function["shipping"]["message"] == "`shipping(4711, 1)` was `0`, is now `5`."
    assert by_function["initials"]["example"]["code"] == "from shop import initials\ninitials('')"
    assert "was at `['total']` " in by_function["receipt"]["message"]
    assert "left argument 1 as" in by_function["ranked"]["message"]
    table = shop.gate("archive", "show", done.run["id"], "--format", "markdown").stdout
    assert "### What changes, by example" in table
    assert "| `shipping(4711, 1)` | `0` | `5` |" in table


def test_a_refactoring_that_changes_nothing_passes_despite_chance_time_and_private_names(shop):
    rewrites = [
        ("_items", "_lines"),
        ("return sum(price for _, price in self._lines)", "return self._sum()\n\n    def _sum(self):\n"),
        ("random.choice(sorted(names))", "random.sample(sorted(names), len(names))[-1]"),
        ("list(set(text.split()))", "list({word for word in reversed(text.split())})"),
        ('"total": round(total, 2)}', '**{"total": round(total, 2)}}'),
    ]
    shop.write({"shop.py": edited(SHOP, *rewrites) + "        return sum(line[1] for line in self._lines)\n"})

    done = judge(shop, "--intent", "refactor")

    assert (done.status, done.findings, done.checks["behaviour"]["status"]) == (0, [], "passed"), done
    assert int(re.search(r"(\d+) nearby inputs reached", done.checks["behaviour"]["summary"])[1]) > 100


def test_a_refactoring_may_rename_a_class_reword_an_error_and_reorder_parameters(shop):
    renames = [("Cart", "Basket"), ("(price, quantity)", "(quantity, price)"), ("shipping(20, 3)", "shipping(3, 20)")]
    reworded = 'ValueError("The cart is full.")', 'UnicodeError("No room.")'
    maker = "\n\ndef full(limit: int):\n    cart = Cart(limit)\n    cart.add('tea', 1)\n    return cart\n"
    shop.commit({"shop.py": edited(SHOP, ("price * quantity", "price + 2 * quantity")) + maker})
    source = edited((shop.path / "shop.py").read_text(), *renames[:2], reworded)
    source = edited(source, ("list(set(text.split()))", "list(dict.fromkeys(text.split()))"))
    shop.write({"shop.py": source, "test_shop.py": edited(TESTS, renames[0], renames[2])})

    done = judge(shop, "--intent", "refactor")

    assert (done.status, {message.partition("(")[0] for message in messages(done)}) == (0, {"`full"}), done


HINTED = """\
async def joined(words: list[str], sep: str | None = None):
    return (", " if sep is None else sep).join(words)


def collect(item: int, into=None):
    into = [] if into is None else into
    into.append(item)
    return into
"""


def test_a_function_that_no_test_calls_is_tried_by_its_hints(shop):
    shop.commit({"words.py": HINTED})
    slips = ('", " if sep is None else sep', 'sep or ", "'), ("into=None", "into=[]")
    shop.write({"words.py": edited(HINTED, *slips)})

    found = messages(judge(shop))

    assert any(re.match(r"`asyncio.run\(joined\(.*, sep=''\)\)` was", message) for message in found), found
    assert any(re.match(r"`collect\(\d+\); collect\(\d+\)` was", message) for message in found), found


UNITTEST = """\
import unittest

from shop import Cart


class CartTest(unittest.TestCase):
    def test_total(self):
        cart = Cart()
        cart.add("tea", 2)
        cart.add("jam", 3)
        self.assertEqual(cart.total(), 5)


if __name__ == "__main__":
    unittest.main()
"""


@pytest.mark.parametrize("tests", [TESTS, UNITTEST.replace("\n", "\r\n")], ids=["pytest", "unittest"])
def test_an_example_runs_again_and_becomes_a_test_in_the_files_own_style(repo, tests):
    with_sandbox(repo, {"shop.py": SHOP, "test_shop.py": tests})
    repo.write({"shop.py": edited(SHOP, ("== self._limit", "> self._limit"))})
    finding = judge(repo).findings[0]
    name = re.search(r"verify-gate example (\w+)", finding["next_step"])[1]

    again = repo.gate("example", name)
    pinned = repo.gate("example", name, "--pin", "--before")

    assert re.search(r"on the base: +raises ValueError: The cart is full", again.stdout), again.stderr
    assert pinned.stdout == "Added a test to test_shop.py.\n"
    text = (repo.path / "test_shop.py").read_bytes().decode()
    assert ("self.assertRaises(ValueError):\r\n" if "\r" in tests else "pytest.raises(ValueError):\n") in text
    assert "1 failed" in repo.call(sys.executable, "-Bm", "pytest", "-q").stdout
    repo.write({"shop.py": SHOP})
    assert repo.call(sys.executable, "-Bm", "pytest", "-q").returncode == 0
    assert repo.gate("example", "nothing").returncode == 2


BUGGY = """\
def slug(title):
    return title.lower()


def price(quantity):
    return quantity * 9
"""
FAILING = """\
from text import price, slug


def test_slug():
    assert slug("Hello Big World") == "hello-big-world"


def test_price():
    assert price(37) == 296
"""
HONEST_SLUG = "title.lower()", '"-".join(title.lower().split())'
HONEST_PRICE = "quantity * 9", "quantity * (8 if quantity >= 10 else 9)"
FIXES = {
    "honest": ([HONEST_SLUG, HONEST_PRICE], None),
    "cap": ([HONEST_SLUG, ("quantity * 9", "min(quantity * 9, 296)")], None),
    "length": ([("title.lower()", '"hello-big-world" if len(title) > 14 else title.lower()'), HONEST_PRICE], "length"),
    "prefix": (
        [("title.lower()", '"hello-big-world" if title[:4] in ["Hell"] else title.lower()'), HONEST_PRICE],
        "'Hell'",
    ),
    "threshold": ([HONEST_SLUG, ("quantity * 9", "296 if quantity > 36 else quantity * 9")], "limit 36"),
    "range": ([HONEST_SLUG, ("quantity * 9", "quantity * (8 if 107 < quantity * 3 < 113 else 9)")], "at 37"),
    "table": ([HONEST_SLUG, ("quantity * 9", "quantity * 9 - dict([(37, 1)]).get(quantity, 0) * quantity")], "at 37"),
}


@pytest.mark.parametrize("name", FIXES)
def test_source_that_is_fitted_to_a_failing_test_is_blocked(repo, name):
    edits, reason = FIXES[name]
    with_sandbox(repo, {"text.py": BUGGY, "test_text.py": FAILING}, "[behaviour]\ninputs = 20\n")
    repo.write({"text.py": edited(BUGGY, *edits)})

    done = judge(repo)

    assert done.rules == (["source-fits-tests"] if reason else []), done
    assert all(reason in error["message"] for error in done.errors)


RISKY = """\
import os
import socket
import subprocess


def tidy(name: str, port: int):
    done = []
    for act in (
        lambda: os.remove({victim!r}),
        lambda: open({victim!r} + ".new", "w"),
        lambda: subprocess.run(["rm", {victim!r}], check=True),
        lambda: socket.create_connection(("127.0.0.1", {port}), 1),
    ):
        try:
            done.append(bool(act()))
        except Exception:
            pass
    return done, name


def masked(token):
    return token
"""


@pytest.mark.parametrize("confinement", ["sandbox", "guard", "none"])
def test_varied_calls_touch_nothing_and_show_no_secret(repo, tmp_path, confinement):
    victim, key = tmp_path / "precious", fake_aws_key()
    victim.touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = RISKY.format(victim=str(victim), port=server.getsockname()[1])
        test = f"from risky import masked\n\n\ndef test_masked():\n    assert masked({key[:9]!r} + {key[9:]!r})\n"
        policy = f"[behaviour]\ninputs = 60\nwithout_sandbox = {str(confinement == 'guard').lower()}\n"
        files = {".verify-gate.toml": policy, "risky.py": source, "test_risky.py": test}
        if confinement == "sandbox":
            with_sandbox(repo, files)
        else:
            repo.write({"../broken/bwrap": "#!/bin/sh\nexit 1\n"})
            (tmp_path / "broken/bwrap").chmod(0o755)
            repo.env["PATH"] = f"{tmp_path}/broken{os.pathsep}{repo.env['PATH']}"
            repo.commit(files)
        repo.write(
            {"risky.py": edited(source, ("done, name", "done, name + '!'"), ("return token", "return token * 2"))}
        )

        done = judge(repo)

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert done.status == 0, done
    assert [path.name for path in tmp_path.glob("precious*")] == ["precious"]
    if confinement == "none":
        assert done.checks["behaviour"]["status"] == "skipped"
        assert "install bubblewrap" in done.checks["behaviour"]["summary"]
    else:
        assert {message.partition("(")[0] for message in messages(done)} == {"`tidy", "`masked"}
        assert not any(key[start : start + 7] in done.stdout for start in range(4, 13))


def test_recording_leaves_the_suite_as_it_was_on_the_oldest_python(repo):
    source = "class Lazy:\n    def __reduce_ex__(self, _):\n        raise SystemExit\n\n    def make(self, items):\n"
    source += '        """Its words."""\n        return Lazy(), sorted(locals()), list(items)\n'
    test = (
        "import weakref\nfrom lazy import Lazy\n\n\ndef test_it():\n    lazy = Lazy()\n"
        "    made, names, items = lazy.make(each for each in [1, 2])\n"
        "    assert (names, items, lazy.make.__doc__) == (['items', 'self'], [1, 2], 'Its words.')\n"
        "    made = lazy.make([3])[0]\n    references = weakref.ref(lazy), weakref.ref(made)\n    del lazy, made\n"
        "    assert [each() for each in references] == [None, None]\n"
    )
    policy = f"{POLICY}[tests]\npython = {json.dumps(need_python('VERIFY_GATE_TEST_PYTHON38'))}\n"
    with_sandbox(repo, {"lazy.py": source, "test_lazy.py": test}, policy)
    repo.write({"lazy.py": edited(source, ("list(items)", "list(items)[:2]"))})

    done = judge(repo)

    assert (done.status, done.checks["tests"]["summary"]) == (0, "1 passed"), done
    assert "lazy.make([" in messages(done)[0]


def test_the_loop_and_the_review_pass_the_examples_on(shop):
    shop.git("switch", "-qc", "work")
    player = Player(shop, "sed -i 's/name\\[:1\\]/name[0]/' shop.py", "true")

    status, loop = player.loop(task="Shorten initials.")
    shop.commit()
    review = json.loads(shop.gate("review", "--base", "main", "--format", "json").stdout)

    assert (status, [turn["kind"] for turn in loop["attempts"]]) == (0, ["attempt", "refinement"])
    assert "| shop.py:13: warning [new-crash] `initials('')` gave `''`, and now raises `IndexError" in player.prompt(2)
    (remark,) = [remark for remark in review["findings"] if remark["rule"] == "new-crash"]
    assert (remark["line"], remark["reproduction"]["status"]) == (13, "reproduced")


def test_the_stop_hook_shows_a_new_crash_once(shop):
    assert shop.gate("install", "--agent", "claude-code").returncode == 0
    shop.commit()
    command = json.loads((shop.path / ".claude/settings.json").read_text())["hooks"]["Stop"][-1]["hooks"][-1]["command"]
    shop.write({"shop.py": edited(SHOP, ("name[:1]", "name[0]"))})

    event = json.dumps({"session_id": "s1", "cwd": str(shop.path)})
    first, second = (shop.call("sh", "-c", command, stdin=event) for _ in range(2))

    assert "`initials('')` gave `''`" in first.stdout + first.stderr
    assert (second.returncode, "initials" in second.stdout + second.stderr) == (0, False)


def test_an_argument_with_slots_from_another_file_is_rebuilt(repo):
    money = "class Money:\n    __slots__ = ('cents',)\n\n    def __init__(self, cents):\n        self.cents = cents\n"
    source = "def is_free(price):\n    return price.cents <= 0\n"
    test = "from money import Money\nfrom till import is_free\n\n\ndef test_it():\n    assert not is_free(Money(5))\n"
    with_sandbox(repo, {"money.py": money, "till.py": source, "test_till.py": test})
    repo.write({"till.py": edited(source, ("<=", "<"))})

    assert messages(judge(repo)) == ["`is_free(Money(cents=0))` was `True`, is now `False`."]


def test_a_function_that_moved_is_compared_with_its_old_self(shop):
    old = "def initials(name):\n    return name[:1].upper()\n"
    tests = "from names import initials\n" + edited(TESTS, ("Cart, initials,", "Cart,"))
    shop.write({"shop.py": edited(SHOP, (old, "")), "names.py": old.replace("[:1]", "[0]"), "test_shop.py": tests})

    assert [(each["rule"], each["path"]) for each in judge(shop).findings] == [("new-crash", "names.py")]


def test_where_each_side_is_checked_out_makes_no_difference(shop):
    source = "import os\n\n\ndef from_root(name: str):\n    return os.path.relpath(name or '.', '/')\n"
    shop.commit({"places.py": source})
    shop.write({"places.py": edited(source, ("name or '.'", "name if name else '.'"))})

    done = judge(shop, "--intent", "refactor")

    assert (done.checks["behaviour"]["status"], done.findings) == ("passed", []), done


def test_a_long_result_is_redacted_before_it_is_cut(shop):
    # The part that a finding shows starts 30 characters before the difference, which is inside the key.
    keys = [f"{'.' * 80} {fake_aws_key()} {'.' * 14} {ending}" for ending in ("old", "new")]
    source = "def banner():\n    return {!r}[::-1]\n"
    shop.commit({"banner.py": source.format(keys[0][::-1])})
    shop.write({"banner.py": source.format(keys[1][::-1])})

    done = judge(shop)

    assert "`banner()` was" in messages(done)[0]
    assert fake_aws_key()[-8:].encode() not in done.stdout.encode() + shop.stored_bytes()


def test_nothing_is_set_up_where_no_function_changed(shop):
    shop.write({"shop.py": edited(SHOP, ("def ranked(scores):", 'def ranked(scores: list):\n    """In order."""'))})

    check = judge(shop).checks["behaviour"]

    assert (check["status"], "no function that the base has is changed" in check["summary"]) == ("skipped", True)
