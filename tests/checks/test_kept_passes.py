"""A suite whose inputs are unchanged keeps its pass, and a reworded commit repeats nothing."""

import json
import shutil
from pathlib import Path

import pytest

from gate.core.policy import CommandPolicy, Policy, SuitePolicy
from gate.core.policy import TestsPolicy as SuitesPolicy
from gate.projects.discovery import find_suites
from gate.projects.inputs.files import TreeInputs
from gate.system.git import Repository
from tests.support.pushing import teammate_pushes
from tests.support.repo import need_program

COUNTING = "import os\n\nwith open(os.environ['HOME'] + '/starts', 'a') as file:\n    file.write('{}\\n')\n"
TEST = "from {0} import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n"
SOURCE = "def total(prices):\n    return sum(prices)\n"
EDITED = "def total(prices):\n    return sum(list(prices))\n"
WEB = {
    "web/package.json": json.dumps({"name": "storefront", "scripts": {"test": "node --test"}}),
    "web/cart.js": "exports.total = (a, b) => a + b;\nexports.url = '/api/users';\n",
    "web/test/cart.test.js": "const { total } = require('../cart');\n"
    "require('node:test')('total', () => require('node:assert').equal(total(2, 3), 5));\n",
}


def package(folder, module):
    files = {"pyproject.toml": f'[project]\nname = "{module}-kit"\n', "conftest.py": COUNTING.format(folder)}
    files |= {f"{module}.py": SOURCE, f"test_{module}.py": TEST.format(module)}
    return {f"{folder}/{name}": text for name, text in files.items()}


def starts(repo):
    """The suites and commands that have started since the last call."""
    file = Path(repo.env["HOME"], "starts")
    names = set(file.read_text().split()) if file.exists() else set()
    file.unlink(missing_ok=True)
    return names


@pytest.fixture
def monorepo(repo):
    repo.commit({".gitignore": "__pycache__/\n", "rates.json": "1", **package("api", "cart"), **package("jobs", "tax")})
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    return repo


@pytest.mark.slow
def test_only_the_suite_that_an_edit_reaches_runs_again(monorepo):
    monorepo.commit({"jobs/tax.py": EDITED, "jobs/test_tax.py": TEST.format("tax") + "    assert total([]) == 0\n"})
    first = monorepo.run()
    assert (first.status, starts(monorepo)) == (0, {"api", "jobs"}), first

    monorepo.write({"api/cart.py": EDITED})
    second = monorepo.run()

    assert (second.status, starts(monorepo)) == (0, {"api"}), second
    assert f"jobs: 1 passed, kept from the run {first.run['id']}" in second.checks["tests"]["summary"]
    assert second.checks["coverage"]["summary"] == "2 of 2 changed lines ran"
    for options in ({"env": {"CI": "true"}}, {"env": {"RATE": "2"}}):
        assert monorepo.run("--only", "tests", "--base", "origin/main", **options).status == 0
        assert starts(monorepo) == {"api", "jobs"}


@pytest.mark.slow
def test_a_pass_does_not_outlive_a_failure_under_no_cache(monorepo):
    broken = Path(monorepo.env["HOME"], "broken")
    monorepo.commit({"jobs/test_b.py": f"import os\n\ndef test_b():\n    assert not os.path.exists('{broken}')\n"})
    assert monorepo.run("--only", "tests").status == 0
    broken.touch()
    assert monorepo.run("--only", "tests", "--no-cache").status == 1

    monorepo.write({"api/cart.py": EDITED})

    assert monorepo.run("--only", "tests").status == 1


@pytest.mark.slow
def test_a_merge_runs_no_suite_that_only_one_side_changed(monorepo):
    assert monorepo.run().status == 0
    monorepo.git("switch", "-qc", "work")
    monorepo.commit({"api/cart.py": EDITED})
    teammate_pushes(monorepo, {"jobs/tax.py": EDITED})
    monorepo.git("fetch", "-q")
    starts(monorepo)

    outcome = monorepo.run("--only", "tests")

    assert (outcome.status, starts(monorepo)) == (0, {"api"}), outcome
    assert [finding["rule"] for finding in outcome.findings] == ["target-moved"]


@pytest.mark.slow
def test_a_kept_suite_needs_no_toolchain_but_a_changed_one_voids_it(repo, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "sh", "bash", "env", "cat", "tee"):
        (tools / name).symlink_to(shutil.which(name))
    repo.env["PATH"] = f"{repo.env['PATH'].partition(':')[0]}:{tools}"
    node = need_program("node")
    repo.commit({".gitignore": "__pycache__/\n", **package("api", "cart"), **WEB})
    repo.write({"api/cart.py": EDITED})
    fresh = repo.run()
    assert fresh.status == 3, fresh
    assert "this clone has no pass of it" in fresh.errors[0]["message"]

    for name, program in (("node", node), ("npm", need_program("npm"))):
        (tools / name).symlink_to(program)
    assert repo.run().status == 0
    (tools / "node").unlink()
    repo.write({"api/cart.py": EDITED + "# Again.\n"})
    without = repo.run()
    assert without.status == 0, without
    assert "web/package.json: 1 passed, kept from" in without.checks["tests"]["summary"]

    (tools / "node").write_text("#!/bin/sh\nexit 1\n")
    (tools / "node").chmod(0o755)
    assert repo.run("--only", "tests").status != 0


def is_input(repo, path, folder, policy=None):
    git, policy = Repository.find(repo.path, repo.env), policy or Policy()
    tree = repo.git("rev-parse", "HEAD^{tree}")
    suite = next(each for each in find_suites(git, tree, policy.tests) if each.folder == folder)
    return TreeInputs(git, tree, policy).includes(suite, path)


GO = {
    "svc/go.mod": "module example.com/svc\n",
    "svc/a_test.go": "package svc\n",
    "svc/Makefile": "test:\n\tgo test ./...\n",
    "lib/go.mod": "module example.com/lib\n",
    "lib/lib.go": "package lib\n",
    "lib/lib_test.go": "package lib\n",
}
EVERYTHING = {**package("api", "cart"), **package("jobs", "tax"), **WEB, **GO, "shared/rates.json": "1"}
UI = {"ui/package.json": '{"name": "@shop/ui"}', "ui/index.js": "require('storefront');\n"}
ADMIN = {"admin/package.json": '{"scripts": {"test": "node --test"}}', "admin/a.test.js": "require('@shop/ui');\n"}


def test_unrelated_suites_are_no_input_and_shared_files_are(repo):
    repo.commit(EVERYTHING | {"go.work": "use (\n./svc\n./lib\n)\n"})
    code = {"api": "api/cart.py", "jobs": "jobs/tax.py", "web": "web/cart.js", "lib": "lib/lib.go"}

    for folder in (*code, "svc"):
        assert [each for each, path in code.items() if each != folder and is_input(repo, path, folder)] == []
        assert is_input(repo, "shared/rates.json", folder)
    assert is_input(repo, "lib/go.mod", "svc")


@pytest.mark.parametrize(
    ("folder", "path", "files"),
    [
        ("jobs", "api/cart.py", {"jobs/a.py": "import os, cart\n"}),
        ("jobs", "api/cart.py", {"jobs/requirements.txt": "-e ../api\n"}),
        ("jobs", "api/cart.py", {"jobs/requirements.txt": "cart_kit\n"}),
        ("jobs", "api/cart.py", {"api/pyproject.toml": "[project.entry-points.pytest11]\nx = 'cart'\n"}),
        ("jobs", "web/cart.js", {"jobs/t/a.py": "open(os.path.join('..', 'web', 'cart.js'))\n"}),
        ("jobs", "web/cart.js", {"jobs/t/a.py": "Path(__file__).parents[2].rglob('*.js')\n"}),
        ("jobs", "web/cart.js", {"jobs/a.py": "ROOT = HERE.parent\n", "jobs/b.py": "ROOT / 'web'\n"}),
        ("jobs", "web/cart.js", {"jobs/a.py": "glob('../*/cart.js')\n"}),
        ("jobs", "web/cart.js", {"jobs/Makefile": "test:\n\tcd ..; ./check\n"}),
        ("jobs", "web/cart.js", {"jobs/a.py": "import helper\n", "tools/helper.py": "'web/x'\n"}),
        ("web", "api/cart.py", {"web/test/a.js": "readFileSync(`${__dirname}/../../api/cart.py`)\n"}),
        ("web", "api/cart.py", {"web/a.js": "require('child_process').execSync('cart-kit --help')\n"}),
        ("web", "api/cart.py", {"tsconfig.json": '{"paths": {"@/*": ["./api/*"]}}'}),
        ("admin", "web/cart.js", UI | ADMIN),
        ("svc", "lib/lib.go", {"svc/go.mod": "module example.com/svc\nreplace x => ../lib\n"}),
        ("svc", "lib/lib.go", {"svc/a.go": 'package svc\nimport "example.com/lib/sub"\n'}),
    ],
)
def test_what_a_suite_refers_to_is_an_input(repo, folder, path, files):
    repo.commit(EVERYTHING | files)

    assert is_input(repo, path, folder)


def test_a_link_makes_its_target_an_input(repo):
    repo.write(EVERYTHING)
    (repo.path / "web/data").symlink_to("../api")
    repo.commit()

    assert is_input(repo, "api/cart.py", "web")


def test_a_suite_at_the_top_shares_all_but_its_code(repo):
    repo.commit({"cart.py": SOURCE, "test_cart.py": TEST.format("cart"), "rates.json": "1", **WEB})

    assert not is_input(repo, "cart.py", "web")
    assert not is_input(repo, "web/cart.js", ".")
    assert is_input(repo, "rates.json", "web")
    assert is_input(repo, "web/package.json", ".")
    repo.commit({"test_headers.py": "files = glob('**/*.js')\n"})
    assert is_input(repo, "web/cart.js", ".")


def test_what_the_gate_cannot_see_into_depends_on_everything_unless_it_is_listed(repo):
    repo.commit(EVERYTHING)

    def suites(*inputs):
        return Policy(tests=SuitesPolicy(suites=(SuitePolicy("api"), SuitePolicy("web", "./check", inputs=inputs))))

    assert is_input(repo, "api/cart.py", "web", suites())
    assert is_input(repo, "api/cart.py", "web", Policy(tests=SuitesPolicy(setup=("true",))))
    assert is_input(repo, "api/cart.py", "web", Policy(commands={"x": CommandPolicy("make build")}))
    assert not is_input(repo, "api/cart.py", "web", suites("/shared/"))
    assert is_input(repo, "shared/rates.json", "web", suites("/shared/"))


@pytest.fixture
def verified(repo):
    policy = '[commands]\nlint = "echo lint >> ~/starts"\nsubject = "sh subject.sh"\n'
    script = 'echo subject >> ~/starts\ntest "$(git log -1 --format=%s)" != wip\n'
    files = {"conftest.py": COUNTING.format("suite"), "cart.py": SOURCE, "test_cart.py": TEST.format("cart")}
    repo.commit(files | {".gitignore": "__pycache__/\n", ".verify-gate.toml": policy, "subject.sh": script})
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    assert repo.gate("install").returncode == 0
    repo.commit({"cart.py": EDITED})
    repo.commit({"test_cart.py": TEST.format("cart") + "\n\ndef test_none():\n    assert total([]) == 0\n"})
    assert repo.run().status == 0
    assert starts(repo) == {"suite", "lint", "subject"}
    return repo


def test_a_squashed_or_reworded_commit_repeats_only_what_reads_the_history(verified):
    verified.git("reset", "-q", "--soft", "origin/main")
    verified.commit(message="wip")
    assert verified.push().returncode != 0
    assert starts(verified) == {"subject"}

    for message in ("feat: total", "refactor: total"):
        verified.git("commit", "-q", "--amend", "-m", message)
        outcome = verified.run()
        assert (outcome.status, starts(verified)) == (0, {"subject"}), message

    verified.git("commit", "-q", "--amend", "-m", "Total")
    done = verified.push()
    assert (done.returncode, starts(verified)) == (0, {"subject"}), done.stderr


@pytest.mark.slow
def test_a_commit_that_becomes_a_fix_is_proven_without_the_suite_running_again(verified):
    verified.git("reset", "-q", "--soft", "origin/main")
    verified.commit(message="fix: total")

    outcome = verified.run()

    assert "fix-unproven" in [finding["rule"] for finding in outcome.findings], outcome
    logs = {path.name for path in (verified.path / ".git/verify-gate/runs" / outcome.run["id"]).glob("*.log")}
    assert "behaviour-without-the-fix.log" in logs
    assert "tests-2.log" not in logs


@pytest.mark.slow
def test_a_commit_that_becomes_a_refactoring_repeats_only_the_tests_that_call_it(repo):
    other = COUNTING.format("other") + "\n\ndef test_other():\n    pass\n"
    test = "from cart import fee\n\n\ndef test_fee():\n    assert fee(20) == 0\n"
    source = "def fee(price):\n    return 0 if price > 10 else 5\n"
    repo.commit({".gitignore": "__pycache__/\n", "cart.py": source, "test_cart.py": test, "test_other.py": other})
    repo.set_policy("[behaviour]\nwithout_sandbox = true\ninputs = 200\n")
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    repo.commit({"cart.py": source.replace(">", ">=")})
    first = repo.run("--skip", "integrity")
    starts(repo)

    repo.git("commit", "-q", "--amend", "-m", "refactor: fee")
    second = repo.run("--skip", "integrity")

    assert (first.status, second.status, starts(repo)) == (0, 1, set()), second
    assert "fee(10)" in second.errors[0]["message"]


SEES_EVERYTHING = {
    "git's list": ("api/test_all.py", "FILES = check_output(['git', 'ls-files', ':/'])"),
    "git in a shell": ("api/test_all.py", "TOP = getoutput('git rev-parse --show-toplevel')"),
    "GitPython": ("api/test_all.py", "from git import Repo"),
    "a marker": ("api/test_all.py", "def is_top(folder): return (folder / '.git').exists()"),
    "parents": ("api/test_all.py", "TOP = next(p for p in Path(__file__).parents if is_top(p))"),
    "a script": ("api/check.sh", "git grep TODO :/"),
    "find-up": ("web/top.js", "import { findUp } from 'find-up';"),
    "a loop": ("web/top.js", "let dir = __dirname;\nwhile (!isTop(dir)) dir = path.dirname(dir);"),
    "go": ("svc/top_test.go", 'package svc\nvar top = exec.Command("git", "ls-files")'),
}


@pytest.mark.slow
@pytest.mark.parametrize(("path", "text"), SEES_EVERYTHING.values(), ids=SEES_EVERYTHING)
def test_a_suite_that_asks_git_or_searches_for_the_top_depends_on_every_file(repo, path, text):
    repo.commit(EVERYTHING | {path: text, "jobs/ruff.toml": 'exclude = [".git"]\n'})

    assert is_input(repo, "jobs/tax.py", path.partition("/")[0])
    assert not is_input(repo, path, "jobs")
