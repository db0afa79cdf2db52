"""Tells the recorder of each test's reach where pytest's tests and fixtures begin and end. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import pytest


class ReachPlugin:
    """These hooks run in the process that runs the test, which under xdist is a worker."""

    def __init__(self, reach: Any, id_of: Callable[[str], str]) -> None:
        self._reach = reach
        self._id_of = id_of
        self._fixtures: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, None, None]:
        """What runs while a file is collected, such as `pytest_generate_tests`, matters to that file's tests."""
        file = self._id_of(collector.nodeid).partition("::")[0]
        if not file.endswith(".py") or file.endswith("__init__.py"):
            yield
            return
        earlier = self._reach.begin_fixture()
        yield
        self._reach.end_fixture(file, earlier)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._reach.begin_tests()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, None, None]:
        self._reach.begin_test()
        self._fixtures = []
        yield
        self._reach.end_test(self._id_of(item.nodeid), self._fixtures)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        # The request also knows the fixtures that were asked for by `getfixturevalue`.
        self._fixtures = list(getattr(getattr(item, "_request", None) or item, "fixturenames", ()))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        if fixturedef.scope == "function":
            yield
            return
        earlier = self._reach.begin_fixture()
        yield
        self._reach.end_fixture(fixturedef.argname, earlier)

    def pytest_sessionfinish(self) -> None:
        self._reach.report()
