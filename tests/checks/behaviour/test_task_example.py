"""The task's example, run on real projects in the real sandbox."""

import json
import os
import socket
from pathlib import Path

import pytest

from tests.support.repo import InProcess, Repo, need, need_program

SHOP = """\
def total(prices):
    return {total}


def label(amount):
    return {label}


def check(amount):
    raise ValueError("no amount")


class Cart:
    def __init__(self):
        self.prices = []

    def add(self, price):
        self.prices.append(price)

    def mean(self):
        return {mean}
"""
FAULTY = {"total": "prices[0] + sum(prices[1:])", "label": 'f"${amount}"', "mean": "sum(self.prices) // 2"}
FIXED = {"total": "sum(prices)", "label": 'f"${amount:.2f}"', "mean": "sum(self.prices) / len(self.prices)"}
CHANGES = {
    "fixed": SHOP.format(**FIXED),
    "idle": SHOP.format(**FAULTY) + "\n\nUNUSED = 1\n",
    "option": SHOP.format(**FAULTY).replace("label(amount)", "label(amount, cents=False)"),
    "wrong": SHOP.format(total="sum(prices) or 1", label='f"${amount:.1f}"', mean="sum(self.price)"),
}
PYTHON = {
    ".gitignore": "__pycache__/\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n[project.scripts]\nshop = "shop.__main__:main"\n',
    "src/shop/__init__.py": "",
    "src/shop/cart.py": SHOP.format(**FAULTY),
    "src/shop/__main__.py": "import sys\nfrom shop.cart import total\n\n\ndef main():\n"
    "    print(total(list(map(int, sys.argv[1:]))))\n\n\nif __name__ == '__main__':\n    main()\n",
    "tests/test_cart.py": "def test_nothing():\n    pass\n",
}
TRACEBACK = 'Traceback (most recent call last):\n  File "<stdin>", line 1\nIndexError: list index out of range'

BLOCKS, WARNS, CRASH = "error task-not-met", "warning task-not-met", "error new-crash"
MET, NOTE, NONE = "note task-met", "note task-example", ""
REPORTS = {
    "prose": ("total([]) raises IndexError, should be 0", {"idle": BLOCKS, "wrong": BLOCKS, "fixed": MET}),
    "session": (f"\ufeffCrash\r\n```\r\n>>> total([])\r\n{TRACEBACK}\r\n```", {"idle": BLOCKS, "option": WARNS}),
    "notebook": (
        "Wrong mean\n\nIn [1]: c = Cart()\n\nIn [2]: for p in (1, 2, 6):\n   ...:     c.add(p)\n\n"
        "In [3]: c.mean()\nOut[3]: 4\n",
        {"idle": BLOCKS, "wrong": CRASH, "fixed": NOTE},
    ),
    "sections": (
        "Labels\n### Steps\n```python\nimport shop.cart\nprint(shop.cart.label(2))\n```\n"
        "### Expected\n```\n$2.00\n```\n### Actual\n```\n$2\n```",
        {"idle": BLOCKS, "wrong": WARNS, "fixed": MET},
    ),
    "comment": ("Labels:\n\n    label(2)  # '$2', expected '$2.00'\n", {"wrong": BLOCKS, "fixed": MET}),
    "test": (
        "Make it pass\n```py\ndef test_it():\n    assert label(2) == '$2.00'\n```",
        {"idle": BLOCKS, "fixed": MET},
    ),
    "module": (f"It crashes:\n```console\n$ python -m shop\n{TRACEBACK}\n```", {"idle": BLOCKS}),
    "script": ("Running `shop` with no prices fails:\n```\n$ shop\n```\nIt should print 0.", {"wrong": BLOCKS}),
    "no output": ("The label is wrong:\n```\nprint label(2)\n```", {"idle": NOTE}),
    "two requests": (
        "With `c = Cart()`, `c.mean()` is 0 and should be 1. Also `label(2)` should be '$2.00'.",
        {"idle": BLOCKS},
    ),
    "one of two": ("`total([])` should be 0. `Cart().prices` should be [0].", {"fixed": WARNS}),
    "background": ("Tax is missing. So far:\n```\n>>> label(2)\n'$2'\n```\nThe invoice fails.", {"idle": WARNS}),
    "side effect": ("Bug: `label(2)` returns '$2' but it also logs, which is wrong.", {"idle": WARNS}),
    "rewrite": ("Rewrite total with a loop:\n```py\ntotal([])  # raises IndexError\n```", {"idle": NOTE}),
    "opt in": ("label(2) returns '$2', but we want '$2.00'. Add a cents=True option for that.", {"option": WARNS}),
    "refused on purpose": ("`check(0)` raises ValueError", {"idle": WARNS}),
    "in part": ("`total([])` should be 0, but that is for a later PR.", {"idle": WARNS}),
    "before and after": ("Cents\n\nBefore:\n>>> label(2)\n'$2'\n\nAfter:\n>>> label(2)\n'$2.00'", {"fixed": MET}),
    "corrected": ("`label(2)` should be '2 $'.\n\nNo, `label(2)` should be '$2.00'.", {"fixed": MET}),
    "feature": ("Add cents to labels. For example, `label(2)` returns '$2.00'.", {"wrong": BLOCKS, "fixed": MET}),
    "stays": ("Add a discount. `label(2)` must still return '$2'.", {"idle": NOTE, "fixed": WARNS}),
    "context": ("Add a constant for the tax. For context:\n```\n>>> label(2)\n'$2'\n```", {"idle": NOTE}),
    "refactoring": (f"Refactor total.\n```\n>>> total([])\n{TRACEBACK}\n```", {"idle": NOTE}),
    "docs": ("Document that `total([])` raises IndexError", {"idle": NOTE}),
    "wanted error": ("`total([])` should raise IndexError, and the mean is off.", {"idle": NOTE}),
    "needs a file": ("Wrong total:\n```\n>>> total(open('prices.txt'))\n3\n```", {"idle": NONE}),
    "chance": ("Wrong:\n```\nimport random\nlabel(random.random())\n```", {"idle": NONE}),
    "quoted source": (
        "It fails here:\n```\ndef total(prices):\n    return sum(prices)\n\ntotal([])\n```",
        {"idle": NONE},
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return project_with(tmp_path_factory.mktemp("shop") / "repo", PYTHON)


def project_with(path, files):
    repo = Repo.create(path)
    programs = [os.path.dirname(need_program(name)) for name in ("bwrap", "node")]
    repo.env["PATH"] = os.pathsep.join([repo.env["PATH"], *programs])
    repo.commit({**files, ".verify-gate.toml": "[behaviour]\nnearby = false\n"})
    return repo


def judge(repo, task, **options):
    return repo.run("--only", "behaviour", "--profile", "agent", "--no-cache", f"--task={task}", **options)


def verdict(done):
    found = [f"{finding['severity']} {finding['rule']}" for finding in done.findings]
    assert found or "no example of the task ran" in done.checks["behaviour"]["summary"], done
    return found[0] if found else NONE


@pytest.mark.parametrize("style", REPORTS)
def test_a_report_is_judged_by_its_example(shop, style):
    task, expected = REPORTS[style]
    verdicts = {}
    for change in expected:
        shop.write({"src/shop/cart.py": CHANGES[change]})
        verdicts[change] = verdict(judge(InProcess(shop.path, shop.env), task))

    assert verdicts == expected


def test_a_finding_has_the_code_that_reproduces_it_and_the_task_can_come_from_a_file(shop):
    shop.write({"src/shop/cart.py": CHANGES["idle"]})
    task = "The mean is wrong:\n```\nc = Cart()\nlabel(1)\nc.add(3)\nc.mean()  # 1, should be 3\n```"

    done = shop.run("--only", "behaviour", "--profile", "agent", "--task-file", "-", stdin=task)

    code = "from shop.cart import Cart\nc = Cart()\nc.add(3)\nc.mean()"
    assert (done.status, done.rules) == (1, ["task-not-met"])
    assert (
        done.errors[0]["example"].items() >= {"language": "python", "code": code, "before": "1", "after": "1"}.items()
    )
    for words, error in {
        ("--task-file", "missing.md"): "Cannot read missing.md",
        ("--task-file", "-"): "is empty",
        ("--task-file", "-", "--task", "x"): "not allowed with --task",
    }.items():
        refused = shop.gate("run", *words)
        assert (refused.returncode, error in refused.stderr) == (2, True), refused.stderr


def test_an_example_becomes_a_test_of_the_new_or_of_the_old_outcome(shop):
    shop.write({"src/shop/cart.py": CHANGES["fixed"]})
    repo = InProcess(shop.path, shop.env)
    (note,) = judge(repo, REPORTS["session"][0]).findings

    for words in (["--pin"], ["--pin", "--before"]):
        assert repo.gate("example", note["id"], *words).returncode == 0

    tests = (shop.path / "tests/test_cart.py").read_text()
    shop.git("checkout", "tests")
    assert "from shop.cart import total\n" in tests
    assert "    assert total([]) == 0\n" in tests
    assert "    with pytest.raises(IndexError):\n        total([])\n" in tests


def test_the_example_stays_in_the_sandbox_and_never_runs_without_one(shop, tmp_path):
    shop.write({"src/shop/cart.py": CHANGES["idle"]})
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        task = f"It fails:\n```\nopen({str(tmp_path / 'left')!r}, 'w')\nimport socket\n"
        task += f"total(socket.create_connection({server.getsockname()}))\n```"

        inside = judge(shop, task)
        without = judge(shop, task, env={"PATH": Repo.create(tmp_path / "other").env["PATH"].rpartition(":/bin")[0]})

        with pytest.raises(BlockingIOError):
            server.accept()
    assert (inside.findings, without.findings, (tmp_path / "left").exists()) == ([], [], False)
    assert "no example of the task ran" in inside.checks["behaviour"]["summary"]


FUNCTIONS = "{export} function total(prices{type}) {{ return prices.reduce((a, b) => a + b{start}); }}\n"
NODE_PROJECTS = {
    "commonjs": ({"main": "lib/cart.js"}, "lib/cart.js", "", "", "module.exports = { total };\n"),
    "module": ({"type": "module", "exports": "./cart.js"}, "cart.js", "export", "", ""),
    "typescript": ({"main": "dist/index.js"}, "src/cart.ts", "export", ": number[]", ""),
    "typescript module": (
        {"type": "module", "exports": {".": "./dist/index.mjs"}},
        "src/cart.ts",
        "export",
        ": any",
        "",
    ),
}
NODE_REPORTS = {
    "commonjs": 'Crash\n```\n> const { total } = require("shop");\nundefined\n> total([])\n'
    "Uncaught TypeError: Reduce of empty array with no initial value\n    at Array.reduce (<anonymous>)\n```",
    "module": "`total([])` throws a TypeError. It should return 0.",
    "typescript": "Expected:\n```ts\nimport { total as sum } from 'shop'\n"
    "const none: number[] = []\nsum(none) // => 0\n```",
    "typescript module": "Fails:\n```js\nimport * as shop from 'shop';\nit('sums', async () => {\n"
    "  expect(await shop.total([])).toBe(0);\n});\n```\n"
    "```\nTypeError: Reduce of empty array with no initial value\n```",
}
COMPILERS = {
    "typescript": ("VERIFY_GATE_TEST_CHECKERS", "node_modules"),
    "typescript module": ("VERIFY_GATE_TEST_TOOLCHAINS", "js/node_modules"),
}


@pytest.mark.parametrize("kind", NODE_PROJECTS)
def test_a_report_about_a_node_package_runs_on_its_source(tmp_path, kind):
    manifest, path, export, annotation, end = NODE_PROJECTS[kind]
    faulty, fixed = (FUNCTIONS.format(export=export, type=annotation, start=start) + end for start in ("", ", 0"))
    package = json.dumps({"name": "shop", "scripts": {"test": "node --test"}, **manifest})
    loads = "import test from 'node:test';\n" if export else "const test = require('node:test');\n"
    files = {"package.json": package, path: faulty, "cart.test.js": loads, ".gitignore": "node_modules\n"}
    repo = project_with(
        tmp_path / "repo", files | ({"src/index.ts": "export * from './cart';\n"} if annotation else {})
    )
    if kind in COMPILERS:
        variable, folder = COMPILERS[kind]
        (repo.path / "node_modules").symlink_to(Path(need(variable, os.environ.get(variable)), folder))

    verdicts = []
    for source in (f"{faulty}// Later.\n", fixed):
        repo.write({path: source})
        done = judge(InProcess(repo.path, repo.env), NODE_REPORTS[kind])
        verdicts.append(verdict(done))

    assert verdicts == [BLOCKS, NOTE if kind == "commonjs" else MET], done
    if not annotation:
        pinned = repo.gate("example", done.findings[0]["id"], "--pin")
        assert "assert.strictEqual(total([]), 0)" in (repo.path / "cart.test.js").read_text(), pinned
        assert "# pass 1" in repo.call("node", "--test", "--test-reporter=tap").stdout
