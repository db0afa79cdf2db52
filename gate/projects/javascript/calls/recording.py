"""Records calls in a run of their own, of a few test files, so that the hooks cannot sway the suite's verdict."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from gate.core.text import decode
from gate.projects.calls.replayer import Definition, Recording, Seed
from gate.projects.calls.values import Form, call_from_json, walk
from gate.projects.javascript.calls.definitions import is_awaited, is_public
from gate.projects.javascript.calls.hooks import with_hooks
from gate.projects.javascript.calls.module import Member, Module
from gate.projects.javascript.calls.nodes import CLASSES
from gate.projects.javascript.ecosystem import SCRIPTS
from gate.projects.javascript.statements import read_statements
from gate.projects.results import Selection

INJECTED = Path(__file__).parent.with_name("injected")
_MOST_TEST_FILES = 3
_MOST_CLASSES = 12
_LARGEST_FILE = 1_000_000
_GLOBALS = {"Boolean", "Date", "Error", "Map", "Number", "RangeError", "RegExp", "Set", "String", "TypeError"}
_GLOBALS |= {"BigInt", "Symbol", "decodeURIComponent", "encodeURIComponent", "isNaN", "parseFloat", "parseInt"}


def record(recording: Recording) -> list[Seed]:
    tests = _test_files(recording)
    chosen = _most_relevant(tests, recording)
    if not chosen:
        return []
    modules = _modules_to_hook(chosen, recording)
    # A command that names its files would run them all. One that is named outright must still be there.
    others = (path for path in tests if path not in chosen)
    edits = {path: b"" if Path(path).name in recording.run.runner.display else None for path in others}

    with tempfile.TemporaryDirectory(prefix="verify-gate-calls-") as folder:
        orders = Path(folder, "orders.json")
        functions: list[dict[str, Any]] = []
        for path, module in modules.items():
            members = dict(enumerate(_members_to_hook(path, module, recording), len(functions)))
            functions += [_described(path, member, module, recording) for member in members.values()]
            edits[path] = with_hooks(path, module, members, INJECTED / "recorder.cjs", orders)
        classes = {name: each for module in modules.values() for name, each in _classes(module)}
        orders.write_text(json.dumps({"functions": functions, "classes": classes, "tests": chosen}))
        recording.run_with(edits, Selection(files=tuple(chosen)))
        seeds = [seed for file in Path(folder).glob("*.calls") for seed in _seeds_in(file)]
    # The processes come in any order. Within a test file, the order is fixed.
    return sorted(seeds, key=lambda seed: seed.test)


def _test_files(recording: Recording) -> list[str]:
    layout, result = recording.layout, recording.run.result
    if result is None:
        return [path for path in layout.new if layout.owns(path) and layout.is_test_file(path)]
    reported = {test.path for test in result.tests.values() if test.path}
    return sorted(path for path in reported if path in layout.new and layout.is_test_side(path))


def _most_relevant(tests: list[str], recording: Recording) -> list[str]:
    """Those that name a changed function or its file, then those that name a caller."""
    changed, watched = _names_of(list(recording.changed)), _names_of(list(recording.watched))
    methods = {function.short_name for function in recording.changed}
    scores = {}
    for path, content in recording.layout.repo.read_files(recording.layout.new_tree, tests, _LARGEST_FILE).items():
        words = set(re.findall(r"[\w$]+", f"{path} {decode(content)}"))
        scores[path] = len(words & changed), len(words & watched), len(words & methods)
    ranked = sorted(scores, key=lambda path: scores[path], reverse=True)
    # A test may know a default export by any name.
    return ([path for path in ranked if any(scores[path])] or ranked)[:_MOST_TEST_FILES]


def _names_of(functions: list[Definition]) -> set[str]:
    files = {Path(function.path).stem for function in functions} - {"index"}
    return {*files, *(function.owner or function.name for function in functions)}


def _modules_to_hook(tests: list[str], recording: Recording) -> dict[str, Module]:
    """Those of the watched functions, and of the classes that these tests make instances of."""
    layout = recording.layout
    paths = {function.path for function in recording.watched}
    texts = layout.repo.read_files(layout.new_tree, tests, _LARGEST_FILE).values()
    made = {name for text in texts for name in re.findall(r"\bnew ([A-Z]\w*)", decode(text))} - _GLOBALS
    if made:
        patterns = [word for name in sorted(made)[:_MOST_CLASSES] for word in ("-e", f"class {name}")]
        found = layout.repo.grep(layout.new_tree, ["-wF", *patterns], *(f"*{suffix}" for suffix in SCRIPTS))
        paths.update(list(filter(layout.is_own_product, found))[:_MOST_CLASSES])
    contents = layout.repo.read_files(layout.new_tree, sorted(paths), _LARGEST_FILE)
    return {path: Module(layout.inner(path), content) for path, content in contents.items() if content}


def _members_to_hook(path: str, module: Module, recording: Recording) -> list[Member]:
    """With every constructor, since an object is recorded by how it was made."""
    watched = {function.name for function in recording.watched if function.path == path}
    functions = (member for member in module.members if member.kind != "value")
    return [each for each in functions if each.name in watched or _is_constructor(each, module)]


def _is_constructor(member: Member, module: Module) -> bool:
    return member.kind == "constructor" or module.constructor_of(member.name) is not None


def _described(path: str, member: Member, module: Module, recording: Recording) -> dict[str, Any]:
    function_id = f"{path}::{member.name}"
    owner, _, name = member.name.rpartition(".")
    return {
        "id": function_id,
        "owner": owner,
        "name": name,
        "kind": member.kind,
        "reference": module.reference(member.name),
        "isAwaited": is_awaited(member.node),
        "isPublic": is_public(member, module),
        "isWatched": any(function.id == function_id for function in recording.watched),
        "isChanged": any(function.id == function_id for function in recording.changed),
    }


def _classes(module: Module) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, node in module.types.items():
        if node.type in CLASSES and (reference := module.reference(name)):
            yield name, {"reference": reference, "hasConstructor": module.constructor_of(name) is not None}


def _seeds_in(file: Path) -> Iterator[Seed]:
    """A later line with the same number corrects an earlier one."""
    records = {}
    for line in decode(file.read_bytes()).split("\n"):
        with suppress(KeyError, TypeError, ValueError):
            data = json.loads(line)
            records[data["number"]] = data
    for data in records.values():
        with suppress(KeyError, TypeError, ValueError):
            call = call_from_json(data["statements"])
            codes = (value.pieces[0] for _, value in walk(call) if isinstance(value, Form) and len(value.pieces) == 1)
            if all(_needs_nothing(code) for code in codes if "=>" in code or "function" in code[:14]):
                yield Seed(call, data["test"], data["isDirect"], data["reachesTheChange"])


@lru_cache(maxsize=1024)
def _needs_nothing(callback: str) -> bool:
    """Whether it uses no variable from around it."""
    statements = read_statements(f"({callback})")
    return len(statements) == 1 and statements[0].reads <= _GLOBALS
