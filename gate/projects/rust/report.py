"""Reads `cargo test`: the compiler's messages, which are JSON, and libtest's, which on stable Rust are text."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.results import Outcome, SuiteResult, TestResult

_TARGET = regex(r" +(?:Running (?:unittests )?(.+) \((.+)\)|Doc-tests (\S+))")
_TEST = regex(r"test (.+?)( - should panic| - compile(?: fail)?)? +\.\.\. ?(.*)")
_DOC_TEST = regex(r"(.+?) - (.*?) ?\(line (\d{1,9})\)")
_SUMMARY = regex(r"test result: \w+\. \d+ passed; ")
_MAX_TEXT = 8000


@dataclass
class _Target:
    """One test executable."""

    root: str
    tests: dict[str, Outcome | None] = field(default_factory=dict)
    excused: set[str] = field(default_factory=set)
    """The tests that pass by failing, or are only compiled."""
    output: dict[str, str] = field(default_factory=lambda: defaultdict(str))
    """By test, and under "" what belongs to none."""
    speaker: str = ""
    is_running: bool = False
    has_crashed: bool = False


class RustReport:
    def __init__(self, invocation: Invocation, *, may_reuse_build: bool = False) -> None:
        self._invocation = invocation
        self._may_reuse_build = may_reuse_build
        self._suite = SuiteResult()
        self._roots: dict[str, str] = {}
        self._targets: list[_Target] = []
        self._is_built = False

    def read(self) -> SuiteResult:
        for line in self._invocation.lines():
            if not self._is_built:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    self._take_build_message(load_json(line))
            elif found := _TARGET.fullmatch(line):
                root = self._roots.get(posixpath.basename(found[2] or ""))
                self._targets.append(_Target(root or self._invocation.suite.prefix + (found[1] or found[3])))
            elif self._targets:
                _take_line(self._targets[-1], line)
        for target in self._targets:
            self._add(target)
        self._suite.started = self._is_built or bool(self._suite.collection_errors)
        self._suite.finished = self._suite.started and not any(
            t.is_running and not t.has_crashed for t in self._targets
        )
        return self._suite

    def _take_build_message(self, event: dict[str, Any]) -> None:
        if event["reason"] == "build-finished":
            self._is_built = bool(event["success"])
        elif event["reason"] == "compiler-message" and event["message"]["level"] == "error":
            text = event["message"]["rendered"]
            path, line = self._invocation.place(text)
            name = path or self._invocation.path(event["target"]["src_path"]) or self._invocation.suite.manifest
            self._suite.collection_errors.setdefault(
                name, TestResult(name, "failed", path, line, self._invocation.message(text))
            )
        elif event["reason"] == "compiler-artifact" and (root := self._invocation.path(event["target"]["src_path"])):
            if event["fresh"] and "path+file:" in event["package_id"] and not self._may_reuse_build:
                message = f"Cargo reused an earlier build of {root}, which may be another tree's."
                raise CannotVerify(message, "Delete verify-gate/cargo-target in the git directory.", "wrong-code")
            self._roots[posixpath.basename(event["executable"] or "")] = root
            self._roots.pop("", None)

    def _add(self, target: _Target) -> None:
        tests = []
        for name, outcome in target.tests.items():
            test_id, path, line = self._identify(target.root, name)
            test = TestResult(test_id, outcome or "passed", path, line, expects_failure=name in target.excused)
            if outcome is None and target.is_running:
                self._suite.last_begun = test_id
            elif outcome == "failed":
                text = re.split(r"^(?:stack backtrace:|note: run with )", target.output[name], flags=re.M)[0]
                file, row = (path, line) if line else self._invocation.place(text, path)
                text = re.sub(r"^thread '.*panicked at \S+:$", "", text, flags=re.M)
                tests.append(test._replace(path=file, line=row, message=self._invocation.message(text, file, row)))
            else:
                tests.append(test)
        self._suite.add_distinct(tests)  # One item can have several doctests.
        if target.has_crashed and "failed" not in target.tests.values():
            message = self._invocation.message("\n".join(target.output[""].splitlines()[-10:]))
            self._suite.collection_errors[target.root] = TestResult(target.root, "failed", target.root, None, message)

    def _identify(self, root: str, name: str) -> tuple[str, str, int | None]:
        """The id, with the file of the deepest module that has one of its own, and a doctest's line."""
        if doc := _DOC_TEST.fullmatch(name):
            path = self._invocation.path(doc[1]) or doc[1]
            return f"{path}::{doc[2] or 'module'} (doctest)", path, int(doc[3])
        parts = name.split("::")
        for depth in range(len(parts) - 1, 0, -1):
            stem = posixpath.join(posixpath.dirname(root), *parts[:depth])
            for path in (f"{stem}.rs", f"{stem}/mod.rs"):
                if path in self._invocation.files:
                    return "::".join([path, *parts[depth:]]), path, None
        return f"{root}::{name}", root, None


def _take_line(target: _Target, line: str) -> None:
    if _SUMMARY.match(line):
        target.is_running, target.speaker = False, ""
    elif heading := re.fullmatch(r"---- (.+?) stdout ----", line):
        target.speaker = heading[1]
    elif line == "failures:":
        target.speaker = line
    elif target.speaker == "failures:":
        if line.strip() in target.tests:  # The closing list holds even where a child's output broke a test's line.
            target.tests[line.strip()] = "failed"
    elif not target.speaker and re.fullmatch(r"running \d+ tests?", line):
        target.is_running = True
    elif not target.speaker and (test := _TEST.search(line)):
        verdicts: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
        target.tests[test[1]] = verdicts.get(test[3].partition(",")[0])
        if test[2]:
            target.excused.add(test[1])
    else:
        target.has_crashed |= not target.speaker and line.startswith(("error: test failed", "error: doctest failed"))
        known = f"{target.output[target.speaker]}{line}\n"
        target.output[target.speaker] = known[-_MAX_TEXT:]
