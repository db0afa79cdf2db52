"""What a file is to a suite: test, harness or source."""

import pytest

from gate.core import policy
from gate.projects import ECOSYSTEMS
from gate.projects.discovery import find_suites
from gate.projects.layout import Layout
from gate.system.git import Repository

TEST_CASE = "import unittest\n\n\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        assert {}\n"
PACKAGE = '{"scripts": {"test": "node --import ./hooks.js --test"}}'


@pytest.mark.parametrize(
    ("command", "files", "roles"),
    [
        (
            None,
            {"pkg/testcart.py": TEST_CASE.format(1), "pkg/testclient.py": "class TestClient: ...\n"},
            {"pkg/testcart.py": "test", "pkg/testclient.py": "source", "conftest.py": "harness", "a.snap": "test"},
        ),
        (
            None,
            {"package.json": PACKAGE},
            {"spec/cart.js": "test", "hooks.js": "harness", "jest.config.ts": "harness", "tests/test_a.py": "source"},
        ),
        (None, {"go.mod": "", "a_test.go": ""}, {"a_test.go": "test", "a/testdata/b": "test", "tests/a.go": "source"}),
        (
            None,
            {"Cargo.toml": "", "src/lib.rs": "#[test]\n"},
            {"src/lib.rs": "source", "tests/a.rs": "test", ".cargo/config.toml": "harness"},
        ),
        (
            "sh check.sh",
            {},
            {
                "check.sh": "harness",
                "Makefile": "harness",
                "spec/cart.js": "test",
                "CartTest.java": "test",
                "a.c": "source",
            },
        ),
    ],
)
def test_each_ecosystem_says_what_its_files_are(repo, command, files, roles):
    tree = repo.commit(files)
    git = Repository.find(repo.path, repo.env)
    (suite,) = find_suites(git, tree, policy.TestsPolicy(command=command))

    layout = Layout(ECOSYSTEMS, suite, git, (tree, tree))

    assert {path: layout.role_of(path) for path in roles} == roles


def test_a_test_that_only_unittest_finds_cannot_be_weakened_unseen(repo):
    test = "from shop.cart import total\n" + TEST_CASE
    repo.write({"shop/__init__.py": "", "shop/cart.py": "total = sum\n"})
    repo.commit({"shop/testcart.py": test.format("total([2, 3]) == 5")})
    repo.write({"shop/cart.py": "total = max\n", "shop/testcart.py": test.format("total([2, 3]) is not None")})

    outcome = repo.run()

    assert (outcome.status, outcome.rules) == (1, ["test-weakened"]), outcome
