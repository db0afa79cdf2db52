"""Runs a model's Python test inside the sandbox, on any Python 3.8 or later, and says how it ended.

Usage: probe.py TEST FILE FIRST LAST MARK. The last line of output is MARK and one word.
"""

import os
import runpy
import sys
import threading
import traceback
import unittest
from types import FrameType
from typing import Any


def run_test(test: str) -> None:
    names = runpy.run_path(test, run_name="reproduction")
    tests = [value for name, value in names.items() if name.startswith("test") and hasattr(value, "__code__")]
    for name, plain in names.items():
        if name.startswith("Test") and isinstance(plain, type) and not issubclass(plain, unittest.TestCase):
            tests += [getattr(plain(), method) for method in dir(plain) if method.startswith("test")]
    for function in tests:
        result = function()
        if hasattr(result, "__await__"):
            import asyncio

            asyncio.run(result)
    cases = [each for each in names.values() if isinstance(each, type) and issubclass(each, unittest.TestCase)]
    for case in cases:
        unittest.defaultTestLoader.loadTestsFromTestCase(case).debug()
    with open(test, "rb") as source:
        if not tests and not cases and b"__main__" in source.read():
            runpy.run_path(test, run_name="__main__")


def main(test: str, file: str, first: str, last: str) -> str:
    target, reached = os.path.abspath(file), []

    def watch(frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if os.path.abspath(code.co_filename) != target:
            return None
        if code.co_name == "<module>":
            is_there = event == "line" and int(first) <= frame.f_lineno <= int(last)
        else:  # A call of the function around them counts, since the bug may be that they are passed over.
            is_there = code.co_firstlineno <= int(last) and int(first) <= last_line(code) + 1
        if is_there:
            reached.append(True)
        return None if reached else watch

    top = os.getcwd()
    package = os.path.dirname(target)
    while os.path.exists(os.path.join(package, "__init__.py")):
        package = os.path.dirname(package)
    sys.path[:0] = [top, package]
    sys.argv[:] = [test]
    threading.settrace(watch)
    sys.settrace(watch)
    try:
        run_test(test)
    except BaseException as error:
        sys.settrace(None)
        if isinstance(error, SystemExit) and not error.code:
            return "passed" if reached else "missed"
        frames = [each for each in traceback.extract_tb(error.__traceback__) if is_project(each.filename, top)]
        shown = "".join(traceback.format_list(frames) + traceback.format_exception_only(type(error), error))
        print(shown.replace(top + os.sep, ""), end="")
        is_verdict = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        is_from_code = any(os.path.abspath(each.filename) != os.path.abspath(test) for each in frames)
        if isinstance(error, ModuleNotFoundError) or not (is_verdict or is_from_code):
            return "broken"
        return "failed" if reached else "missed"
    return "passed" if reached else "missed"


def last_line(code: Any) -> int:
    import dis

    return int(max([code.co_firstlineno, *(line for _, line in dis.findlinestarts(code) if line)]))


def is_project(file: str, top: str) -> bool:
    return not file.startswith("<") and os.path.abspath(file).startswith(top + os.sep)


if __name__ == "__main__":
    mark = sys.argv[5]
    ending = main(*sys.argv[1:5])
    sys.stderr.flush()
    print("\n" + mark + ending, flush=True)
    os._exit(0)  # A thread that the test left running must not hold the verdict up.
