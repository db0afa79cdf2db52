import os
import signal

import pytest
from hypothesis import settings

from tests.support import forge_servers
from tests.support.pushing import with_gate
from tests.support.repo import Repo, need

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        need("VERIFY_GATE_TEST_SLOW=1, as it starts many test runs", os.environ.get("VERIFY_GATE_TEST_SLOW"))


@pytest.fixture
def repo(tmp_path):
    """An empty repository on `main`, with no remote."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def project(repo):
    """A repository with one commit: `cart.py` and its passing test."""
    repo.commit(Repo.CART)
    return repo


@pytest.fixture
def clone(project):
    """`project`, pushed to a bare `origin`."""
    project.add_origin()
    project.git("push", "-qu", "origin", "main")
    return project


@pytest.fixture
def gated(clone):
    """`clone`, with the hook installed and a suite that takes no time."""
    return with_gate(clone)


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with forge_servers.running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(gitea_server, project):
    """`project`, hosted on a real Gitea."""
    return gitea_server.host(project)


@pytest.fixture
def github_server(tmp_path):
    with forge_servers.running_github(tmp_path / "github") as server:
        yield server
    assert not server.violations, "\n".join(server.violations)


@pytest.fixture
def github(github_server, project):
    """`project`, hosted on the stand-in for GitHub."""
    return forge_servers.HostedOnGitHub(github_server, project)


@pytest.fixture(params=["gitea", "github"])
def forge(request):
    """Each of the two in turn."""
    return request.getfixturevalue(request.param)
