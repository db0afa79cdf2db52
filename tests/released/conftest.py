import pytest

from tests.released.shop import open_shop
from tests.released.snapshot import RELEASED_BIN


@pytest.fixture(autouse=True)
def _released_program_while_recording(monkeypatch):
    if RELEASED_BIN:
        for module in ("tests.support.repo", "tests.support.service_runner"):
            monkeypatch.setattr(f"{module}.GATE", f"{RELEASED_BIN}/verify-gate")


@pytest.fixture
def project(repo):
    """The shop. It replaces the usual project, also as the one that the forges host."""
    return open_shop(repo)
