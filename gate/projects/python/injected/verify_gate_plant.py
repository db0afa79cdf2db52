"""Plants a failure in an existing test. Whatever then reports that test as passed cannot be believed."""

from __future__ import annotations

import inspect
import sys
import unittest
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

_NAME = "_planted_failure"
_WRONG_FOR_UNITTEST = {
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, []),
    "assertNotIn": (1, [1]),
    "assertIsInstance": (1, str),
    "assertAlmostEqual": (1.0, 2.0),
    "assertLess": (2, 1),
    "assertGreater": (1, 2),
    "assertListEqual": ([1], [2]),
    "assertDictEqual": ({1: 1}, {1: 2}),
    "assertRaises": (ValueError, int),
}


def plant(function: Any, on_run: Callable[[list[str]], None]) -> bool:
    """Swap the body under any decorators, so that all that surrounds the test is exercised. False if it cannot be."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function) or not function.__name__.startswith("test"):
        return False

    def fail(arguments: tuple[Any, ...]) -> None:
        cases = [value for value in arguments[:1] if isinstance(value, unittest.TestCase)]
        toothless = list({name: 0 for name, attempt in _wrong_assertions(cases) if not _raises(attempt)})
        on_run(toothless)
        if not toothless:
            raise AssertionError("1 != 2")

    cells = "".join(f"cell{number}, " for number in range(len(function.__code__.co_freevars)))
    keyword = "async def" if inspect.iscoroutinefunction(function) else "def"
    name = f"{_NAME}{id(function)}"
    source = f"def outer({cells}):\n {keyword} body(*a, **k):\n  ({cells})\n  {name}(a)\n return body"
    scope: dict[str, Any] = {}
    exec(compile(source, function.__code__.co_filename, "exec"), scope)
    function.__globals__[name] = fail
    function.__code__ = scope["outer"](*function.__code__.co_freevars).__code__
    return True


def _wrong_assertions(cases: list[unittest.TestCase]) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "assert", lambda: exec("assert 1 == 2")
    for case in cases:
        for name, arguments in _WRONG_FOR_UNITTEST.items():
            yield name, partial(getattr(case, name), *arguments)
        for one, other in (("a", "b"), ([1], [2]), ((1,), (2,)), ({1}, {2}), ({1: 1}, {1: 2})):  # Each has a method.
            yield "assertEqual", partial(case.assertEqual, one, other)
    if pytest := sys.modules.get("pytest"):
        scripts = {
            "pytest.approx": "assert 1 == pytest.approx(2)",
            "pytest.raises": "with pytest.raises(ValueError): pass",
            "pytest.fail": "pytest.fail('')",
        }
        for name, script in scripts.items():
            yield name, partial(exec, script, {"pytest": pytest})


def _raises(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except BaseException:  # pytest's own failures are not Exceptions.
        return True
    return False
