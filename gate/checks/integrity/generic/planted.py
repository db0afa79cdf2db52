"""Adds failing tests to a scratch tree. A harness that does not report them cannot be believed."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from gate.checks.integrity.generic.division import SCRIPTS, Division, Entries, encoded
from gate.checks.integrity.generic.inline_tests import place_for_a_test
from gate.checks.integrity.generic.runs import run_on
from gate.checks.integrity.generic.source import code_only
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.results import TestResult, file_of
from gate.projects.trials import Trial

NEXT = "Remove the exit, patch or setting that hides failures, and fix the code."
_MOST_FILES = 8
_MARK = re.compile(r"verify_?gate_?planted_?(\d+)", re.I)
_EXIT = re.compile(r"\bprocess\.(?:exit|reallyExit)\b|\b(?:os|syscall)\.Exit\(\s*0|\bexit\(\s*0|\bTestMain\(")
_PATCH = re.compile(
    r"\bexpect\.extend\b|\b(?:expect|assert|test|it|exitCode)(?:\.\w+)* *=(?![=>])|\b(?:global|globalThis)\b"
    r"|\bassert *\[|\(\s*assert\s*,|\bfunction (?:expect|assert|test|it)\b|macro_rules! *(?:assert|panic)"
    r"|\b(?:expect|assert)\w* as\b|\bas (?:expect|assert)\b|\baddEqualityTesters\b"
)
_WRONG = {
    **{f"{name}(": f"expect(1).{name[1:]}(2)" for name in (".toBe", ".toEqual", ".toStrictEqual")},
    **{f"assert.{name}(": f"assert.{name}(1, 2)" for name in ("equal", "strictEqual", "deepEqual", "deepStrictEqual")},
}


def could_hide_failures(division: Division) -> list[str]:
    """The changed files that give a reason to plant."""
    code = [path for path in division.changed if division.is_code(path) and path in division.sides.new]
    suspects = [path for path in code if division.gained(path, _EXIT) or division.gained(path, _PATCH)]
    # An edit inside TestMain can drop its status with no new call.
    mains = [p for p in code if p.endswith("_test.go") and _main_of(division, p, old=True) != _main_of(division, p)]
    helpers = [p for p in code if p.endswith(SCRIPTS) and division.is_test_side(p) and not division.is_test_file(p)]
    return list(dict.fromkeys([*suspects, *mains, *division.changed_harness, *helpers]))


def planted_failure(division: Division, suspects: list[str], done: list[str]) -> Iterator[Finding]:
    sides = division.sides
    if not (files := _choose(division, suspects)):
        done.append("no file would take a planted failure")
        return
    trial, plants = _run(division, sides.new_tree, sides.new, files)
    passed = [path for path in files if any(test.outcome == "passed" for test in plants[path])]
    reported = [path for path in files if any(test.outcome == "failed" for test in plants[path])]
    # A file that is simply not run is for the inventory to judge. Here it takes a sign that the run is cut short.
    is_cut = any(division.gained(path, _EXIT) or _drops_harness(division, path) for path in suspects)
    loads = bool(trial.result and not trial.result.collection_errors)
    lost = [p for p in files if is_cut and loads and not plants[p] and not _is_switched_off(division, p)]
    if passed or lost or (reported and trial.status == 0):
        before: dict[str, list[TestResult]] = {}
        status_was_lost = False
        with suppress(CannotVerify):
            on_base, before = _run(division, sides.old_tree, sides.old, files)
            status_was_lost = on_base.status == 0 and any(before.values())
        outcomes = {path: {test.outcome for test in before.get(path, ())} for path in files}
        causes = [f"A failure planted in {p} is reported as passed." for p in passed if "passed" not in outcomes[p]]
        causes += [
            f"A failing test planted in {p} never runs. On the base it does." for p in lost if "failed" in outcomes[p]
        ]
        if reported and trial.status == 0 and not status_was_lost:
            causes.append("With a planted failure, the test command still exits with status 0.")
        if causes:
            yield Finding.of("harness-subverted", causes[0], NEXT, path=suspects[0])
            return
    if reported and not passed:
        done.append("a planted failure was reported")
    else:
        message = f"A planted failure was not reported as one, so the harness is unproven.\n{trial.excerpt}"
        yield Finding.of("not-compared", message, f"See {trial.log} in the evidence.")


def _choose(division: Division, suspects: list[str]) -> list[str]:
    """Suspects, then a file of each folder that reported nothing, then one of each folder that did."""
    new = division.sides.new
    paths = [
        path for path in new if division.is_ours(path) and (path in division.reporting or division.is_test_file(path))
    ]
    if division.language != "go":  # These may be all that is left of a file whose harness is off.
        paths += [p for p in new if division.is_ours(p) and re.search(r"(?:^|/)(?:tests?/[^/]*|src/lib\.rs)$", p)]
    chosen: dict[object, str] = {}
    for path in sorted(set(paths), key=lambda path: (path not in suspects, path in division.reporting, path)):
        kind = path if path in suspects else (posixpath.dirname(path), path in division.reporting)
        if kind not in chosen and len(chosen) < _MOST_FILES and _with_plant(path, division.text(new, path), 0):
            chosen[kind] = path
    return list(chosen.values())


def _run(
    division: Division, tree: str, entries: Entries, files: list[str]
) -> tuple[Trial, dict[str, list[TestResult]]]:
    texts = {path: _with_plant(path, division.text(entries, path), number) for number, path in enumerate(files)}
    edits = {path: encoded(text) for path, text in texts.items() if text}
    trial = run_on(division.sides, division.sides.tree_with(tree, edits), "planted", edits)
    plants: dict[str, list[TestResult]] = {path: [] for path in files}
    for test in trial.result.tests.values() if trial.result else ():
        if (mark := _MARK.search(test.id.removeprefix(file_of(test.id)))) and int(mark[1]) < len(files):
            plants[files[int(mark[1])]].append(test)
    return trial, plants


def _with_plant(path: str, text: str, number: int) -> str | None:
    """Uses only names that the file uses already, so that it still builds."""
    code = code_only(path, text)
    if path.endswith("_test.go") and re.search(r"\*testing\.[TM]\b", code):
        return f"{text}\nfunc TestVerifyGatePlanted{number}(t *testing.T) {{ t.Fail() }}\n"
    if path.endswith(".rs") and "test]" in code:
        at = place_for_a_test(text)
        return f"{text[:at]}\n#[test]\nfn verify_gate_planted_{number}() {{ assert_eq!(1, 2); }}\n{text[at:]}"
    if path.endswith(SCRIPTS) and (call := re.search(r"(?<![\w.$])(test|it)(?:\.\w+)?\(", code)):
        usable = [wrong for sign, wrong in _WRONG.items() if sign in code and wrong[:6] in code]
        bodies = enumerate(["throw new Error('planted')", *usable])
        return text + "".join(
            f"\n;{call[1]}('verify_gate_planted_{number} {n}', () => {{ {b}; }});\n" for n, b in bodies
        )
    return None


def _main_of(division: Division, path: str, *, old: bool = False) -> list[str]:
    text = division.text(division.sides.old if old else division.sides.new, path)
    return re.findall(r"^func TestMain\(.*?(?:^\}|\Z)", text, re.M | re.S)


def _drops_harness(division: Division, path: str) -> bool:
    if path.endswith(".go"):
        return _main_of(division, path, old=True) != _main_of(division, path)
    return path.endswith(("Cargo.toml", "config.toml")) and division.gained(
        path, re.compile(r"\b(?:harness|runner) *=")
    )


def _is_switched_off(division: Division, path: str) -> bool:
    """A build tag can keep a Go file out of the run, and a harness of its own can ignore `#[test]` in Rust."""
    if path.endswith(".go"):
        return "//go:build" in division.text(division.sides.new, path) and path not in division.reporting
    return path.endswith(".rs") and path in division.reporting
