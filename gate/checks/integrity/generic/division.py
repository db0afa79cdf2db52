"""Which files of a change do the testing, and the trees that pair one version's tests with the other's code."""

import posixpath
import re
from functools import cached_property

from gate.checks.integrity.generic import inline_tests
from gate.checks.integrity.generic.manifests import harness_text, with_old_harness
from gate.checks.integrity.generic.source import code_only, definitions, without_tests_of, words_in
from gate.checks.integrity.sides import Sides
from gate.projects.javascript.package import Package
from gate.projects.results import file_of
from gate.projects.toolchains.discovery import JS_TEST, NativeSuite
from gate.system.git import TreeEntry

Entries = dict[str, TreeEntry]
SCRIPTS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_CODE = {"javascript": (*SCRIPTS, ".vue", ".svelte"), "go": (".go",), "rust": (".rs",)}
_OTHER_CODE = (".py", ".rb", ".sh", ".c", ".cc", ".cpp", ".h", ".java", ".kt", ".php", ".cs", ".swift", ".ex", ".exs")
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.\w+$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$|\.bats$")
_TEST_SIDE = {
    "go": re.compile(r"_test\.go$|(?:^|/)testdata/|\.golden$"),
    "rust": re.compile(r"(?:^|/)(?:tests|test_?data|fixtures|snapshots)/|(?:^|/|_)tests?\.rs$"),
}
_HARNESS = {
    "javascript": r"(?:jest|vite(?:st)?)[.-](?:[\w.-]*\.)?(?:config|workspace|setup)\.[\w.]+|setupTests.*|\.mocharc.*",
    "rust": r"\.cargo/config(?:\.toml)?",
    "command": r"(?:GNUm|M|m)akefile|[^/]*\.mk|[jJ]ustfile|Rakefile|Taskfile\.ya?ml|noxfile\.py|tox\.ini|conftest\.py",
}
_LOADED_BY_RUNNER = re.compile(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|[rR]unner|[eE]nvironment|Processor)["']?\s*:\s*(\[[^]]*\]|[^,\n]*)"""
)
# A program, an interpreter's script, or a settings file. Other words may be the product's own files.
_STARTED_BY_COMMAND = re.compile(
    r"""(?:(?:^|[;&|(])\s*(?:\w+=\S*\s+)*|(?:\b(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|run|exec|source)"""
    r"""(?: -(?!m\b)[\w-]+)*| -[cf]| --(?:config|file|require)[\w-]*)[ =]+)(?=["']?([\w./-]+))""",
    re.M,
)


class Division:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.language = sides.suite.language if isinstance(sides.suite, NativeSuite) else "command"
        self.changed = list(filter(self.is_ours, sides.changed))
        self._texts: dict[tuple[str, TreeEntry | None], str] = {}

    def text(self, entries: Entries, path: str) -> str:
        key = path, entries.get(path)
        if key not in self._texts:
            self._texts[key] = (self.sides.read(entries, path) or b"").decode(errors="surrogateescape")
        return self._texts[key]

    def is_ours(self, path: str) -> bool:
        return path.startswith(self.sides.suite.prefix) and not path.startswith(self._inner_modules)

    def is_code(self, path: str) -> bool:
        return path.endswith(_CODE.get(self.language, (*_OTHER_CODE, *SCRIPTS, ".go", ".rs")))

    def is_test_file(self, path: str) -> bool:
        """One that holds tests and nothing that the product needs."""
        return (
            self.is_code(path) and self.is_test_side(path) and bool(_TEST_FILE.search(path) or path in self.reporting)
        )

    def is_harness(self, path: str) -> bool:
        pattern = _HARNESS.get(self.language)
        return bool(pattern and re.search(rf"(?:^|/)(?:{pattern})$", path)) or path in self._named_by_harness

    def is_test_side(self, path: str) -> bool:
        inner = path.removeprefix(self.sides.suite.prefix)
        if self.is_harness(path):
            return True
        if pattern := _TEST_SIDE.get(self.language):
            return bool(pattern.search(inner))
        if self.language == "javascript" and path.endswith((".py", ".go", ".rs")):
            return False
        return bool(JS_TEST.search(inner) or _TEST_FILE.search(inner)) or self.sides.is_test_side(path)

    @cached_property
    def reporting(self) -> set[str]:
        """The files of which the subject's run reported a test."""
        return set(map(file_of, self.sides.head.tests))

    @cached_property
    def source(self) -> list[str]:
        """Changed code that is tested, in this suite's folder or in one that it may import."""
        return [path for path in self.sides.changed if self.is_code(path) and not self.is_test_side(path)]

    @cached_property
    def old_side(self) -> dict[str, TreeEntry | bytes | None]:
        """The edits that give the new tree the base's tests and harness."""
        edits = self._side_of(self.sides.old, self.sides.new)
        for path in filter(self._is_manifest, self.changed):
            old, new = self.text(self.sides.old, path), self.text(self.sides.new, path)
            if old and new and (text := with_old_harness(path, old, new, self.sides.new.__contains__)) != new:
                edits[path] = encoded(text)
        if isinstance(suite := self.sides.suite, NativeSuite) and suite.manifest not in self.sides.new:
            edits[suite.manifest] = self.sides.old.get(suite.manifest)
        return edits

    @cached_property
    def changed_harness(self) -> list[str]:
        return [path for path in self.old_side if self.is_harness(path) or self._is_manifest(path)]

    @cached_property
    def removed_names(self) -> set[str]:
        """What the base's source defined, and the new source no longer even mentions."""
        old, new = self.sides.old, self.sides.new
        defined = {name for path in self.source for name in definitions(path, self._product(old, path))}
        return defined - {word for path in self.source for word in words_in(path, self._product(new, path))}

    def old_tests_on_new_code(self, *, without_removed: bool = False) -> str:
        """In Go and Rust one test of a removed function keeps all from building, so those can be left out."""
        edits = dict(self.old_side)
        for path, edit in self.old_side.items():
            if without_removed and edit and path.endswith((".go", ".rs")):
                text = (
                    edit.decode(errors="surrogateescape")
                    if isinstance(edit, bytes)
                    else self.text(self.sides.old, path)
                )
                edits[path] = encoded(without_tests_of(path, text, self.removed_names))
        return self.sides.tree_with(self.sides.new_tree, edits)

    def new_tests_on_old_code(self) -> str:
        return self.sides.tree_with(self.sides.old_tree, self._side_of(self.sides.new, self.sides.old))

    def gained(self, path: str, pattern: re.Pattern[str]) -> bool:
        """Whether the change adds code of that shape to the file."""
        old, new = (code_only(path, self.text(side, path)) for side in (self.sides.old, self.sides.new))
        return len(pattern.findall(new)) > len(pattern.findall(old))

    def _side_of(self, tests: Entries, code: Entries) -> dict[str, TreeEntry | bytes | None]:
        edits: dict[str, TreeEntry | bytes | None] = {}
        for path in self.changed:
            if self.is_test_side(path) and not self._is_manifest(path):
                edits[path] = tests.get(path)
            elif path.endswith(".rs") and self.is_code(path) and path in code:
                ours, theirs = self.text(code, path), self.text(tests, path)
                if inline_tests.tests_in(ours) != inline_tests.tests_in(theirs):
                    edits[path] = encoded(inline_tests.with_tests_of(ours, theirs))
        return edits

    def _product(self, entries: Entries, path: str) -> str:
        text = self.text(entries, path)
        return inline_tests.with_tests_of(text, "") if path.endswith(".rs") else text

    def _is_manifest(self, path: str) -> bool:
        names = {"javascript": ["package.json"], "rust": ["Cargo.toml"], "command": ["package.json", "Cargo.toml"]}
        return posixpath.basename(path) in names.get(self.language, ())

    @cached_property
    def _inner_modules(self) -> tuple[str, ...]:
        prefix = self.sides.suite.prefix
        paths = self.sides.old if self.language == "go" else ()
        return tuple(
            p.removesuffix("go.mod") for p in paths if p.startswith(prefix) and p[len(prefix) :].endswith("/go.mod")
        )

    @cached_property
    def _named_by_harness(self) -> set[str]:
        """Scripts that the test command starts, and files that the runner's configuration loads before any test."""
        suite, texts = self.sides.suite, []
        if self.language == "command":
            texts += _STARTED_BY_COMMAND.findall(suite.command or "")
        for side in (self.sides.old, self.sides.new) if self.language == "javascript" else ():
            script, _, jest = harness_text(
                Package.parse(self.sides.read(side, f"{suite.prefix}package.json"))
            ).rpartition("\n")
            pattern = re.compile(re.escape(suite.prefix) + rf"(?:{_HARNESS['javascript']})")
            configs = [jest, *(self.text(side, path) for path in side if pattern.fullmatch(path))]
            texts += [value for config in configs for value in _LOADED_BY_RUNNER.findall(config)]
            # Other words may be the product's own files, given to a compiler or a linter.
            texts += re.findall(r"(?:--require|--import|--config|-[rc]|\b(?:ba)?sh|\bnode)[ =](\S+)", script)
        words = (word for text in texts for word in re.findall(r"[\w./-]+", text.replace("<rootDir>", ".")))
        stems = {posixpath.normpath(suite.prefix + word) for word in words}
        return {stem + suffix for stem in stems for suffix in ("", *(SCRIPTS if self.language == "javascript" else ()))}


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
