"""The manual's example of an ecosystem, added to the table as a contributor would."""

import re
import sys

import pytest

from tests.support.repo import ROOT, Outcome, need_program

MAIN = """
import sys, gate.projects
gate.projects.ECOSYSTEMS = (*gate.projects.ECOSYSTEMS[:-1], Perl(), gate.projects.ECOSYSTEMS[-1])
from gate.cli import main
sys.exit(main(sys.argv[1:]))
"""
CART = "package Cart;\nsub total {{ $_[0] {} $_[1] }}\n1;\n"
TEST = "use Test::More tests => 1;\nuse Cart;\nis(Cart::total({}), {});\n"


@pytest.mark.slow
def test_the_manuals_ecosystem_blocks_a_failing_test_and_its_deletion(repo):
    need_program("prove")
    manual = (ROOT / "docs/development.md").read_text().partition("## Add an ecosystem")[2]
    example = re.search(r"```python\n(.*?)```", manual, re.S)[1]
    tests = {"t/sum.t": TEST.format("2, 3", 5), "t/twos.t": TEST.format("2, 2", 4)}
    repo.commit({"cpanfile": "", "lib/Cart.pm": CART.format("+"), **tests})

    def run():
        return Outcome(repo.call(sys.executable, "-c", example + MAIN, "run", "--format", "json"))

    assert run().checks["tests"]["summary"] == "2 passed"
    repo.write({"lib/Cart.pm": CART.format("*")})
    assert [error["message"] for error in run().errors] == ["t/sum.t::all (a new failure: it passes on the base)"]
    repo.write({"t/sum.t": None})
    assert run().rules == ["test-silenced"]
