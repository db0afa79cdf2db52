import os

import pytest

from tests.support.browser import Browser, start_chromium, start_firefox
from tests.support.repo import need
from tests.support.served_archive import ServedArchive


@pytest.fixture
def serve(project):
    """Starts `archive serve` in `project`."""
    servers = []

    def start(*arguments):
        servers.append(ServedArchive(project, *arguments))
        return servers[-1]

    yield start
    assert [server.stop() for server in servers] == [""] * len(servers)


@pytest.fixture(scope="package", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def running_browser(request):
    need("VERIFY_GATE_TEST_SLOW=1, as it starts a browser", os.environ.get("VERIFY_GATE_TEST_SLOW"))
    with request.param() as driver:
        yield Browser(driver)


@pytest.fixture
def browser(running_browser):
    yield running_browser
    assert running_browser.close_tabs() == []
