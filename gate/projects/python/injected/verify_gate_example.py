"""Runs a task's example, statement by statement, and prints what each one gives. It runs only in the sandbox."""

from __future__ import annotations

import ast
import contextlib
import dis
import hashlib
import importlib
import importlib.machinery
import inspect
import json
import marshal
import os
import random
import re
import runpy
import signal
import sys
import tempfile
import traceback
import warnings
from types import CodeType, TracebackType
from typing import Any, Callable, Iterator

_FILE = "<example>"
_LONGEST = 4000
# A statement that only waits uses no CPU time, so the clock limits it too.
_CLOCK_FACTOR = 3
_PLAIN = (int, float, str, bytes, bool, type(None))
_NOTHING = object()


class TooSlow(BaseException):
    pass


class Example:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.top = orders["top"] + os.sep
        self.names: dict[str, Any] = {"__name__": "__main__"}
        self.of_project: set[str] = set()
        """The names whose values come from the project."""
        self.failed: set[str] = set()
        """The names whose definition failed. Nothing else may stand in for those."""
        self.modules: list[str] = []
        self.warned: set[str] = set()
        warnings.simplefilter("default")
        warnings.showwarning = lambda _, kind, *place: self.warned.add(kind.__name__)
        self.added: list[str] = []

    def perform(self, step: dict[str, Any]) -> dict[str, Any]:
        outcome: dict[str, Any] = {}
        self.added = []
        with _captured():
            for name in step["reads"]:
                self._provide(name, step["code"])
        self.warned.clear()
        earlier = dict(self.names)
        with _captured() as printed:
            try:
                with _limited(0 if step["kind"] == "import" else self.orders["limit"]):
                    outcome.update(self._describe(self._execute(step), step))
            except BaseException as error:
                outcome["error"] = self._error(error)
        uses_project = bool(
            step["words"] or self.of_project.intersection(step["reads"]) or self._imports_project(step["code"])
        )
        if uses_project:
            self.of_project.update(
                name for name, value in self.names.items() if earlier.get(name, _NOTHING) is not value
            )
            self.of_project.update(step["binds"])
        if step["kind"] != "import":
            outcome["warnings"] = sorted(self.warned)
        if "error" in outcome:
            self._forget(step["binds"])
        return {**outcome, "printed": _cut("".join(printed)), "uses_project": uses_project, "added": self.added}

    def _forget(self, names: list[str]) -> None:
        self.failed.update(names)
        for name in names:
            self.names.pop(name, None)

    def _provide(self, name: str, code: str) -> None:
        """Binds a name that the `code` takes for granted, in the first way that suits its use there."""
        if name in self.names or name in self.failed or name not in self.orders["choices"]:
            return
        # A module that has given the example other names is likely to have this one too.
        nearby = [f"from {module} import {name}" for module in self.modules]
        choices = sorted(self.orders["choices"].pop(name), key=lambda line: line not in nearby)
        for line in [*choices, *nearby]:
            maker = re.match(r"\w+ = (\w+)\(", line)
            if maker:
                self._provide(maker[1], line)
            found = dict(self.names)
            with contextlib.suppress(BaseException):
                exec(line, found)
            if name in found and _suits(found[name], name, code):
                self.names[name] = found[name]
                self.added.append(line)
                self.modules += [module for module in re.findall(r"^from (\S+)", line) if module not in self.modules]
                if self._imports_project(line) or (maker and maker[1] in self.of_project):
                    self.of_project.add(name)
                return

    def _imports_project(self, code: str) -> bool:
        modules = (sys.modules.get(name) for name in re.findall(r"\b(?:from|import) ([\w.]+)", code))
        return any(self._is_own(getattr(module, "__file__", None) or "") for module in modules)

    def _is_own(self, file: str) -> bool:
        return file.startswith(self.top) and "site-packages" not in file

    def _execute(self, step: dict[str, Any]) -> Any:
        if step["words"]:
            return _start(self.orders["folder"], *step["words"])
        mode = "eval" if step["kind"] in ("expression", "literal") else "exec"
        code = compile(step["code"], _FILE, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, self.names)
        if code.co_flags & inspect.CO_COROUTINE or inspect.iscoroutine(value):
            import asyncio

            value = asyncio.run(value)
        if step["kind"] == "assignment" and len(step["binds"]) == 1:
            return self.names.get(step["binds"][0], _NOTHING)
        if mode == "exec" or (value is None and re.match(r"[\w.]*print\w*\(", step["code"])):
            return _NOTHING
        self.names["_"] = value
        self.of_project.add("_")
        return value

    def _describe(self, value: Any, step: dict[str, Any]) -> dict[str, Any]:
        if value is _NOTHING:
            return {}
        try:
            forms = [_cut(repr(value)), _cut(str(value))]
        except Exception:
            if step["kind"] == "assignment":  # The example did not ask to see it.
                return {}
            raise
        forms += self._pretty(value) if any("\n" in text for text in step["values"]) else []
        equals = [text for text in step["values"] if self._is_equal(value, text, ast.literal_eval)]
        resembles = [text for text in step["values"] if self._is_equal(value, text, self._evaluate)]
        return {"forms": forms, "equals": equals, "resembles": resembles, "is_plain": _is_plain(value)}

    def _pretty(self, value: Any) -> list[str]:
        """A console may show a value through its package's own pretty-printer."""
        package = sys.modules.get(type(value).__module__.partition(".")[0])
        for name in ("pretty", "pformat"):
            with contextlib.suppress(Exception):
                return [_cut(getattr(package, name)(value))]
        return []

    def _evaluate(self, text: str) -> Any:
        """Only what makes a value: a method's call could alter one of the example's."""
        if re.search(r"\.\w+\(|print", text):
            raise ValueError(text)
        package = sys.modules.get(self.modules[0].partition(".")[0]) if self.modules else None
        return eval(text, {**getattr(package, "__dict__", {}), **self.names})

    def _is_equal(self, value: Any, text: str, evaluate: Callable[[str], Any]) -> bool:
        try:
            other = evaluate(text)
            return repr(value) == repr(other) or (type(value) is type(other) and (value == other) is True)
        except Exception:
            return False

    def _error(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, TooSlow):
            return {"name": "Timeout", "message": f"no result after {self.orders['limit']} s", "cause": "time"}
        try:
            message = _cut(str(error))
        except Exception:
            message = ""
        name, *parents = (kind.__name__ for kind in type(error).__mro__)
        module = str(type(error).__module__)
        module = "" if module in ("builtins", "__main__") else module
        return {"name": name, "message": message, "cause": self._cause(error), "parents": parents, "module": module}

    def _cause(self, error: BaseException) -> str:
        frames = list(_frames(error.__traceback__))
        files = [frame.tb_frame.f_code.co_filename for frame in frames]
        is_in_project = any(map(self._is_own, files))
        if self._lacks_something(error) or (isinstance(error, (NameError, SyntaxError)) and not is_in_project):
            return "surroundings"
        if not is_in_project:
            return "example"
        last = frames[-1]
        is_raise = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        is_meant = is_raise and self._is_own(files[-1]) and not isinstance(error, AssertionError)
        return "deliberate" if is_meant else "accident"

    def _lacks_something(self, error: BaseException | None) -> bool:
        """A library often wraps such an error in one of its own."""
        for _ in range(10):
            if error is None:
                break
            if isinstance(error, (OSError, EOFError)) or type(error).__name__ == "ImproperlyConfigured":
                return True
            if isinstance(error, ImportError) and not self._is_own(error.path or ""):
                return True
            error = error.__cause__ or error.__context__
        return False


def _suits(value: Any, name: str, code: str) -> bool:
    """A package is often named after its main function, and a module after a variable."""
    if re.search(rf"(?<![\w.]){name}\(", code):
        return callable(value)
    return not inspect.ismodule(value) or f"{name}." in code


def _frames(frame: TracebackType | None) -> Iterator[TracebackType]:
    while frame:
        yield frame
        frame = frame.tb_next


def _start(folder: str, how: str, name: str, *arguments: str) -> Any:
    """One of the project's programs. `how` is "module", "file", or a `module:function`."""
    sys.argv = [name, *arguments]
    try:
        if how == "module":
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        elif how == "file":
            runpy.run_path(os.path.join(folder, name), run_name="__main__")
        else:
            module, _, function = how.partition(":")
            sys.exit(eval(function, vars(importlib.import_module(module)))())
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code)
    return _NOTHING


def _is_plain(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple, set, dict) and depth < 5:
        parts = [*value, *value.values()] if type(value) is dict else value
        return all(_is_plain(part, depth + 1) for part in parts)
    return type(value) in _PLAIN


def _cut(text: str) -> str:
    """A long text ends in a digest of the whole, so that a difference further on still shows."""
    data = re.sub(r" at 0x[0-9a-f]+", "", text).encode(errors="replace")
    if len(data) <= _LONGEST:
        return data.decode()
    return f"{data[:_LONGEST].decode(errors='ignore')}... ({hashlib.sha256(data).hexdigest()[:8]})"


@contextlib.contextmanager
def _limited(seconds: float) -> Iterator[None]:
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.5)
    signal.setitimer(signal.ITIMER_REAL, seconds * _CLOCK_FACTOR, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _interrupt(*_: object) -> None:
    raise TooSlow


@contextlib.contextmanager
def _captured() -> Iterator[list[str]]:
    """All that is printed meanwhile, by subprocesses too."""
    printed: list[str] = []
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        yield printed
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        file.seek(0)
        printed.append(file.read(1 << 20).decode(errors="replace"))


def use_bytecode(folder: str, may_write: bool) -> None:
    """The checkout is read-only and new each time, so Python's own cache is of no use."""
    loader = importlib.machinery.SourceFileLoader
    compile_source = loader.source_to_code

    def source_to_code(self: Any, data: Any, path: Any, *more: Any, **options: Any) -> CodeType:
        file = os.path.join(folder, hashlib.sha256(sys.version.encode() + data).hexdigest())
        with contextlib.suppress(OSError, ValueError, EOFError), open(file, "rb") as kept:
            return _placed(marshal.loads(kept.read()), path)
        code = compile_source(self, data, path, *more, **options)
        if may_write:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                marshal.dump(code, draft.file)
            os.replace(draft.name, file)
        return code

    loader.source_to_code = source_to_code  # type: ignore[method-assign]


def _placed(code: CodeType, path: str) -> CodeType:
    importlib.import_module("_imp")._fix_co_filename(code, path)
    return code


def compile_packages(path: str, *packages: str) -> None:
    use_bytecode(os.getcwd(), may_write=True)
    os.chdir(tempfile.mkdtemp())
    sys.path += path.split(":")
    for package in packages:
        with contextlib.suppress(BaseException):
            importlib.import_module(package)


def run_example(orders_file: str) -> None:
    with open(orders_file) as file:
        orders = json.load(file)
    os.remove(orders_file)
    # An example may name the project's files, and write files of its own beside them.
    for name in os.listdir(orders["folder"]):
        os.symlink(os.path.join(orders["folder"], name), name)
    sys.path += [os.path.normpath(os.path.join(orders["top"], root)) for root in orders["roots"]]
    if "bytecode" in orders:
        use_bytecode(orders["bytecode"], may_write=False)
    random.seed(orders["seed"])
    signal.signal(signal.SIGPROF, _interrupt)
    signal.signal(signal.SIGALRM, _interrupt)

    example = Example(orders)
    with os.fdopen(os.dup(1), "w") as report:
        for index, step in enumerate(orders["steps"]):
            outcome = json.dumps({"index": index, **example.perform(step)})
            print(f"\n{orders['mark']}{outcome}", file=report, flush=True)


if __name__ == "__main__":
    del sys.path[0]
    warnings.simplefilter("ignore")
    try:
        if sys.argv[1] == "--compile":
            compile_packages(*sys.argv[2:])
        else:
            run_example(sys.argv[1])
    except Exception:
        traceback.print_exc()
    # The example's threads must not keep the process alive.
    os._exit(0)
