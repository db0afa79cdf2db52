"""Notes what each test reaches: the functions that it enters, the files that it opens, and whether it starts a process.

Each of those is a key: `path::Class.function`, `path::` for a module's import, `path` for an opened file, or PROCESS.
"""

from __future__ import annotations

import builtins
import re
import sys
from _io import FileIO
from collections.abc import Iterable, Iterator
from json import dumps
from os import getcwd
from os.path import join, normpath, realpath
from typing import Any

from verify_gate_entries import HITS, Marker

PROCESS = "<process>"
_STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn")
# Each call at import is traced to its statement, which is slow. Further ones count for the whole module.
_CALLS_PER_IMPORT = 10_000
# Bound now, since suites mock it.
_getframe = sys._getframe

_ZEROS = re.compile("0{8,}")


class Reach:
    def __init__(self, top: str, orders: dict[str, Any]) -> None:
        self._top = top + "/"
        self._record: str = orders["record"]
        self._marker = Marker(self._path_of, orders["cache"], orders["cacheable"])
        self._paths: dict[str, str | None] = {}
        self._hits: dict[str, bool] = {}
        """The keys since they were last taken."""
        self._ids: list[str] = []
        self._tests: dict[str, int] = {}
        """By key, the tests that reached it: bit n stands for `_ids[n]`."""
        self._shared: set[str] = set()
        """What ran before the first test, and not for an import."""
        self._at_import: dict[str, set[tuple[str, int]]] = {}
        """By key, the module-level lines that led to it."""
        self._importers: dict[str, str] = {}
        """For each module, the outermost one that was being imported at the time."""
        self._fixture_keys: dict[str, set[str]] = {}
        self._fixture_users: dict[str, int] = {}
        self._between: list[str] = []
        self._calls_left = 0
        self._busy_modules: set[str] = set()
        """Those whose import made more calls than that, since the keys were last taken."""
        self._is_in_test = False
        self._processes_made = ""

    def start(self) -> None:
        setattr(builtins, HITS, self._hits)
        self._marker.start()
        handlers = {"exec": self._on_exec, "open": self._on_open, **dict.fromkeys(_STARTS_A_PROCESS, self._on_process)}

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                try:  # noqa: SIM105
                    handlers[event](arguments)
                except Exception:  # It would abort the call that the project is making.
                    pass

        sys.addaudithook(on_event)

    def begin_tests(self) -> None:
        # A runner's plug-ins start programs such as git, which run none of the project's code.
        self._shared.update(key for key in self._take() if key != PROCESS)

    def begin_test(self) -> None:
        self._between = self._take()
        self._is_in_test = True

    def end_test(self, test_id: str, fixtures: Iterable[str] = ()) -> None:
        self._note_multiprocessing()
        bit = 1 << len(self._ids)
        tests = self._tests
        for key in self._take():
            tests[key] = tests.get(key, 0) | bit

        # What ran since the last test, such as setUpClass, is a fixture of the files on both sides.
        file = test_id.partition("::")[0]
        if self._between:
            for each in (test_id, *self._ids[-1:]):
                self._fixture_keys.setdefault(each.partition("::")[0], set()).update(self._between)
        for name in (file, *fixtures):
            self._fixture_users[name] = self._fixture_users.get(name, 0) | bit
        self._ids.append(test_id)
        self._between = []
        self._is_in_test = False

    def begin_fixture(self) -> list[str]:
        """For one that several tests share, or the collection of a file. Give the result to `end_fixture`."""
        return self._take()

    def end_fixture(self, name: str, earlier: list[str]) -> None:
        keys = self._take()
        self._fixture_keys.setdefault(name, set()).update(keys)
        if self._is_in_test:  # Another fixture may have asked for this one.
            earlier += keys
        self._hits.update(dict.fromkeys(earlier, True))

    def report(self) -> None:
        if not self._ids:  # Such as xdist's controller.
            return
        self._fixture_keys.setdefault(self._ids[-1].partition("::")[0], set()).update(self._take())
        for name, keys in self._fixture_keys.items():
            for key in keys:
                self._tests[key] = self._tests.get(key, 0) | self._fixture_users.get(name, 0)
        record = {
            "ids": self._ids,
            "tests": {key: _packed(bits) for key, bits in self._tests.items()},
            "shared": list(self._shared),
            "at_import": {key: list(places) for key, places in list(self._at_import.items())},
            "importers": self._importers,
            "marked": list(self._marker.marked),
        }
        try:
            with FileIO(self._record, "ab") as file:
                file.write(dumps(record).encode() + b"\n")
        except OSError:  # The tests then have no map, and all of them run.
            pass
        self._ids, self._tests, self._fixture_users = [], {}, {}

    def __setitem__(self, key: str, _: bool) -> None:
        """While a module is being imported, the marks store here, and not in the plain dict."""
        self._calls_left -= 1
        place = next(self._importing_lines(_getframe(1)), None)
        if place:
            self._at_import.setdefault(key, set()).add(place)
        if self._is_in_test or not place:
            self._hits[key] = True
        if not place or self._calls_left < 0:
            self._busy_modules.update(path for path, _ in self._importing_lines(_getframe(1)))
            setattr(builtins, HITS, self._hits)

    def _take(self) -> list[str]:
        keys = list(self._hits)
        self._hits.clear()
        while self._busy_modules:
            place = self._busy_modules.pop(), 0
            for key in keys:
                self._at_import.setdefault(key, set()).add(place)
        return keys

    def _importing_lines(self, frame: Any) -> Iterator[tuple[str, int]]:
        """Of the project's modules that are being imported, the innermost first."""
        while frame:
            if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
                path = self._path_of(frame.f_code.co_filename)
                if path:
                    yield path, frame.f_lineno or 0
            frame = frame.f_back

    def _on_exec(self, arguments: tuple[Any, ...]) -> None:
        path = self._path_of(arguments[0].co_filename)
        if path is None:
            return
        outer = next(self._importing_lines(_getframe(1)), None)
        self._importers.setdefault(path, self._importers.get(outer[0], outer[0]) if outer else path)
        if self._is_in_test:
            self._hits[f"{path}::"] = True
        self._calls_left = _CALLS_PER_IMPORT
        setattr(builtins, HITS, self)

    def _on_open(self, arguments: tuple[Any, ...]) -> None:
        file = arguments[0]
        if isinstance(file, int) or self._marker.is_loading:
            return
        file = normpath(join(getcwd(), file.decode() if isinstance(file, bytes) else file))
        if not file.startswith(self._top) or "/site-packages/" in file or "/__pycache__/" in file:
            return
        if self._is_in_test or not file.endswith(".py"):  # The runner itself reads the tests' source.
            self._hits[file[len(self._top) :]] = True

    def _on_process(self, _: object) -> None:
        self._hits[PROCESS] = True

    def _note_multiprocessing(self) -> None:
        """It can start a process with no audit event, and a pool can serve many tests."""
        module = sys.modules.get("multiprocessing.process")
        if module:
            made = repr(getattr(module, "_process_counter", None))
            if getattr(module, "_children", None) or made not in (self._processes_made, "count(1)"):
                self._hits[PROCESS] = True
            self._processes_made = made

    def _path_of(self, file: str) -> str | None:
        """The path from the top of the repository. None for a file that is not the project's."""
        if file not in self._paths:
            real = realpath(file) if file.startswith(self._top) and "/site-packages/" not in file else ""
            self._paths[file] = real[len(self._top) :] if real.startswith(self._top) else None
        return self._paths[file]


def _packed(bits: int) -> str:
    """As `Reach.tests` in the gate holds them."""
    return _ZEROS.sub(lambda zeros: f"({len(zeros[0])})", f"{bits:x}")
