"""The pytest plug-in. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import pytest
import verify_gate_stopping as stopping
from verify_gate_events import MAX_TEXT, ORDERS, Events, failure_place, shorten

# One run reports everything, whatever the last run left in pytest's cache.
_WHOLE_SUITE = {"maxfail": 0, "lf": False, "stepwise": False, "usepdb": False, "testmon": False}
# A run of a few tests must not overwrite the project's reports, nor pay for workers.
_CHOSEN_TESTS: dict[str, Any] = {"cov_source": [], "xmlpath": None, "htmlpath": None}
_WITHOUT_WORKERS = {"numprocesses": 0, "dist": "no", "tx": []}
# A wrapper may start pytest with one of these, beside its real run.
_RUNS_NO_TEST = ("version", "help", "markers", "showfixtures", "cacheshow", "collectonly")
_NOTHING_COLLECTED = 5
# Under `--dist loadgroup`, xdist up to 3.8 adds a test's group to its id. A run without workers does not.
_XDIST_GROUP = re.compile(r"(::.*?)@(?!.*(?:\]|::)).*")


def _override(options: object, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if hasattr(options, name):
            setattr(options, name, value)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    if ORDERS in os.environ and True in (getattr(early_config.known_args_namespace, "cov_source", None) or ()):
        with suppress(ImportError):  # A bare `--cov` measures every file.
            __import__("verify_gate_unmeasured").hide_from(import_module("coverage.inorout"))
    if ORDERS in os.environ and not Events().is_whole_suite:
        _override(early_config.known_args_namespace, _CHOSEN_TESTS)


class LineWatcher:
    """pytest-cov starts in this hook as early as it can, and pytest loads the conftest files in it last of all."""

    def pytest_load_initial_conftests(self) -> None:
        Events().watch_lines()


def pytest_addoption(pluginmanager: Any) -> None:
    if ORDERS in os.environ:
        pluginmanager.register(LineWatcher())


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    if ORDERS not in os.environ or config.pluginmanager.has_plugin("verify-gate"):
        return
    events = Events()
    if events.is_wrapped and any(getattr(config.option, name, False) for name in _RUNS_NO_TEST):
        return
    _override(config.option, _WHOLE_SUITE)
    config.option.continue_on_collection_errors = True
    recorder = Recorder(config, events)
    config.pluginmanager.register(recorder, "verify-gate")
    if events.reach:
        config.pluginmanager.register(__import__("verify_gate_reach_plugin").ReachPlugin(events.reach, recorder.id_of))
    if not events.is_whole_suite:
        runs_every_file = events.files is None and not events.is_standby
        _override(config.option, _CHOSEN_TESTS if runs_every_file else {**_CHOSEN_TESTS, **_WITHOUT_WORKERS})
        config.pluginmanager.register(Chooser(events, recorder), "verify-gate-selection")


class Chooser:
    def __init__(self, events: Events, recorder: Recorder) -> None:
        self._events = events
        self._recorder = recorder
        self._id_of = recorder.id_of
        self._paths = _with_folders(events.files)
        # The argument was renamed in pytest 7.
        self.pytest_ignore_collect = self._ignore if hasattr(pytest, "Stash") else self._ignore_before_pytest_7

    def _ignore(self, collection_path: Any) -> bool | None:
        path = self._events.path_of(str(collection_path))
        is_needed = self._events.files is None or path in self._paths or os.path.isabs(path)
        return None if is_needed or path.endswith("__init__.py") else True

    def _ignore_before_pytest_7(self, path: Any) -> bool | None:
        return self._ignore(path)

    def pytest_sessionstart(self, session: Any) -> None:
        for name in ("lfplugin", "nfplugin"):  # The user's `--lf` and `--nf` are not to learn from this run.
            if session.config.pluginmanager.has_plugin(name):
                session.config.pluginmanager.unregister(name=name)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        yield
        if self._events.is_standby:
            self._events.wait_for_choice()
            self._paths = _with_folders(self._events.files)
            self._recorder.report_collection(lambda file: not self._ignore(file))
        items[:] = [item for item in items if self._events.wants(self._id_of(item.nodeid))]
        if self._events.is_ordered:
            items.sort(key=lambda item: self._events.rank(self._id_of(item.nodeid)))
        if self._events.should_plant:
            items[:] = [item for item in items if self._events.plant(self._id_of(item.nodeid), _defined(item))]


def _with_folders(files: Iterable[str] | None) -> set[str]:
    return {path.rsplit("/", depth)[0] for path in files or () for depth in range(path.count("/") + 1)}


def _defined(item: Any) -> object:
    """The function as the test's file defines it, whatever a hook has put in the item."""
    holder = getattr(item, "cls", None) or getattr(item, "module", None)
    return getattr(holder, getattr(item, "originalname", None) or item.name, None)


class Recorder:
    def __init__(self, config: Any, events: Events) -> None:
        self._events = events
        self._is_worker = hasattr(config, "workerinput")
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._options = config.option
        self._reruns: dict[str, str] = {}
        self._held_back: list[Any] = []
        self._setup_seconds: dict[str, float] = {}
        stopping.listen()
        self._emit("start", settings=str(getattr(config, "inipath", None) or getattr(config, "inifile", None) or ""))

    def id_of(self, nodeid: str) -> str:
        if getattr(self._options, "dist", "") == "loadgroup" or getattr(self._options, "loadgroup", False):
            nodeid = _XDIST_GROUP.sub(r"\1", nodeid)
        return self._events.path_of(os.path.join(self._root, nodeid))

    def _emit(self, event: str, **facts: object) -> None:
        if not self._is_worker:  # xdist hands its workers' reports to the controller.
            self._events.emit(event, **facts)

    def _file_of(self, report: Any) -> str:
        return os.path.join(self._root, report.nodeid.partition("::")[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, None, None]:
        self._events.hide_from_children()  # Not earlier: xdist's workers have to inherit it.
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if not self._events.is_standby:
            self._record_collection(report)
        elif not report.passed:
            self._held_back.append(report)

    def report_collection(self, is_chosen: Callable[[str], bool]) -> None:
        """A standby has loaded every file, and tells only of those that a run of the chosen tests would have loaded."""
        for report in self._held_back:
            if report.nodeid in ("", ".") or is_chosen(self._file_of(report)):
                self._record_collection(report)

    def _record_collection(self, report: Any) -> None:
        if report.failed:
            text = str(report.longrepr)
            text = text if len(text) < MAX_TEXT else text[-MAX_TEXT:].partition(" ")[2]
            self._emit("collection-error", id=self.id_of(report.nodeid), file=self._file_of(report), message=text)
        elif report.skipped:
            self._emit(
                "test",
                id=self.id_of(report.nodeid),
                file=self._file_of(report),
                outcome="skipped",
                message=_reason(report),
            )

    def pytest_collection_finish(self, session: Any) -> None:
        self._emit("collected", ids=[self.id_of(item.nodeid) for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._emit("collected", ids=list(map(self.id_of, ids)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectstart(self) -> None:
        if stopping.is_asked:
            raise KeyboardInterrupt

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        if stopping.is_asked:
            raise KeyboardInterrupt  # Between two tests, pytest then takes every fixture down.
        stopping.begin_test()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._emit("begin", id=self.id_of(nodeid))
        self._events.begin_test()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._events.end_test(self.id_of(nodeid))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and call.excinfo:
            report.verify_gate_place = failure_place(call.excinfo.value, call.excinfo.tb, self._file_of(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":  # pytest-rerunfailures is about to try it again.
            self._reruns.setdefault(report.nodeid, _reason(report))
        if report.when == "setup" and report.passed:
            self._setup_seconds[report.nodeid] = report.duration
        if report.outcome not in ("passed", "failed", "skipped") or (report.passed and report.when != "call"):
            return
        outcome = "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
        line = report.location[1]
        facts = {"file": self._file_of(report), "line": line + 1 if isinstance(line, int) else None}
        facts.update(getattr(report, "verify_gate_place", {}))
        facts["is_flaky"] = report.passed and report.nodeid in self._reruns
        message = self._reruns.get(report.nodeid, "") if report.passed else _reason(report)
        facts["seconds"] = self._setup_seconds.pop(report.nodeid, 0) + report.duration
        self._emit("test", id=self.id_of(report.nodeid), outcome=outcome, message=message, **facts)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, None, None]:
        yield
        self._events.report_lines()  # pytest-cov stops just outside this wrapper.

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == _NOTHING_COLLECTED and self._events.is_comparison_in_wrapper:
            session.exitstatus = 0
        if session.testsfailed and self._events.hides_failures_from_wrapper:
            session.exitstatus = 0
        self._events.emit_modules()
        self._emit("finish")


def _reason(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else crash.message if crash else report.longrepr
    text = getattr(text, "errorstring", text)  # A missing fixture.
    phase = getattr(report, "when", "call")
    return shorten(f"in {phase}: {text}" if report.failed and phase in ("setup", "teardown") else str(text))
