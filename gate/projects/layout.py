"""What each file is to a suite: test, harness or source. The checks ask nobody else."""

from collections.abc import Collection, Sequence
from functools import cached_property

from gate.core.change import SUBMODULE, SYMLINK
from gate.core.regex import regex
from gate.projects.protocol import Ecosystem, Role, Suite
from gate.system.git import Repository, TreeEntry

Entries = dict[str, TreeEntry]

# Names and folders that mean the same in every language.
_SNAPSHOT = regex(r"\.(?:snap|ambr|golden)$")
_TEST_FOLDER = regex(r"(?:^|/)(?:__tests__|__snapshots__|__mocks__|test_?data)/|^(?:tests?|fixtures|snapshots|golden)/")
_MAYBE_TEST_FOLDER = regex(r"_*(?:unit_?|integration_?)?(?:tests?|testing|specs?|testsuite)")
TEST_FILE_NAME = regex(r"(?:^|/)test_[^/]*\.\w+$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$|\.bats$")
# Code around the product, whose business the tests are.
_TOOLING = regex(
    r"(^|/)(docs?|scripts|tools|benchmarks?|examples?|\.\w+)/|(^|/)(setup|noxfile|tasks|dodo|manage|run_?tests)\.py$"
)


def is_in_tests(path: str) -> bool:
    """By its name alone, for a caller that has no suite."""
    return bool(TEST_FILE_NAME.search(path) or any(map(_MAYBE_TEST_FOLDER.fullmatch, path.split("/")[:-1])))


class Layout:
    """A suite's files, in the trees before and after a change."""

    def __init__(
        self,
        ecosystems: Sequence[Ecosystem],
        suite: Suite,
        repo: Repository,
        trees: tuple[str, str],
        reporting: Collection[str] = (),
    ) -> None:
        """`reporting` are the files of which the runner reported a test."""
        self.suite = suite
        self.repo = repo
        self.old_tree, self.new_tree = trees
        self.old = repo.entries(self.old_tree)
        self.new = repo.entries(self.new_tree)
        self.reporting = reporting
        self._ecosystems = ecosystems
        self.languages = list(ecosystems) if suite.ecosystem.is_opaque else [suite.ecosystem]
        """The ecosystems whose code the suite may test."""
        self._roles: dict[str, Role] = {}

    def role_of(self, path: str) -> Role:
        if path not in self._roles:
            self._roles[path] = self._find_role(path)
        return self._roles[path]

    def is_harness(self, path: str) -> bool:
        return self.role_of(path) == "harness"

    def is_test_side(self, path: str) -> bool:
        return self.role_of(path) != "source"

    def is_code(self, path: str) -> bool:
        return any(path.endswith(language.suffixes) for language in self.languages)

    def is_test_file(self, path: str) -> bool:
        """Whether it holds tests, and nothing that the product needs."""
        holds_tests = bool(TEST_FILE_NAME.search(path)) or path in self.reporting
        return holds_tests and self.is_code(path) and self.is_test_side(path)

    def is_tooling(self, path: str) -> bool:
        return bool(_TOOLING.search(path))

    def is_product(self, path: str) -> bool:
        """For a file of any language. It takes a sure sign to be left out: `api_spec.py` may well be the product."""
        owner = self.ecosystem_of(path)
        if owner.is_traced and owner.role_of(path, self) in ("test", "harness"):
            return False
        return not (self.is_named_like_a_test(path) or path.startswith(self._test_folders) or self.is_tooling(path))

    def is_own_product(self, path: str) -> bool:
        """Whether it is code that this suite tests."""
        return self.owns(path) and self.is_code(path) and self.is_product(path) and not self.is_test_side(path)

    def owns(self, path: str) -> bool:
        return path.startswith(self.suite.prefix) and not path.startswith(self._nested_projects)

    def ecosystem_of(self, path: str) -> Ecosystem:
        """The one whose language the file is written in. A file in no known language is the last one's."""
        for ecosystem in self._ecosystems:
            if path.endswith(ecosystem.suffixes):
                return ecosystem
        return self._ecosystems[-1]

    def manifest_owner(self, path: str) -> Ecosystem | None:
        """The ecosystem of a manifest that chooses tests. None for any other file."""
        name = path.rpartition("/")[2]
        owners = (language for language in self.languages if language.manifest_chooses_tests)
        return next((owner for owner in owners if name in (owner.manifest, *owner.other_manifests)), None)

    def inner(self, path: str) -> str:
        """The path from the suite's folder."""
        return path.removeprefix(self.suite.prefix)

    def read(self, entries: Entries, path: str) -> bytes | None:
        """A plain file's content in `old` or `new`."""
        entry = entries.get(path)
        if entry is None or entry.mode in (SYMLINK, SUBMODULE):
            return None
        return self.repo.run("cat-file", "blob", entry.oid)

    def is_named_like_a_test(self, path: str) -> bool:
        return self._has_test_name(path) or bool(_TEST_FOLDER.search(path))

    def _find_role(self, path: str) -> Role:
        if path in self._loaded_by_runner:
            return "harness"
        role = self.suite.ecosystem.role_of(path, self)
        if role:
            return role

        owner = self.ecosystem_of(path)
        if self.suite.ecosystem.is_opaque and owner.role_of(path, self) == "test":
            return "test"
        if self.is_named_like_a_test(self.inner(path)) or path.startswith(self._test_folders):
            return "test"
        if path in self.reporting and not owner.has_tests_in_source:
            return "test"  # Such as a text file of doctests.
        return "source"

    def _has_test_name(self, path: str) -> bool:
        patterns = (_SNAPSHOT, *(ecosystem.test_names for ecosystem in self._ecosystems))
        return any(pattern.search(path) for pattern in patterns if pattern)

    @cached_property
    def called_language(self) -> Ecosystem:
        """The one whose functions `behaviour` calls. Under the policy's own command, one that needs no tracing."""
        usable = (each for each in self.languages if each.replays_calls and not each.is_traced)
        return next((each for each in usable if self.suite.prefix + each.manifest in self.new), self.suite.ecosystem)

    @cached_property
    def _loaded_by_runner(self) -> set[str]:
        return self.suite.ecosystem.loaded_by_runner(self)

    @cached_property
    def _test_folders(self) -> tuple[str, ...]:
        """A folder named `testing` can be part of the product, so it counts only if it holds tests."""
        folders = set()
        for path in filter(self._has_test_name, self.old.keys() | self.new.keys()):
            parts = path.split("/")[:-1]
            for depth, part in enumerate(parts, 1):
                if _MAYBE_TEST_FOLDER.fullmatch(part):
                    folders.add("/".join(parts[:depth]) + "/")
                    break
        return tuple(folders)

    @cached_property
    def _nested_projects(self) -> tuple[str, ...]:
        """As the base has them, so that a new manifest cannot take tests out of the suite."""
        ecosystem = self.suite.ecosystem
        if not ecosystem.nests_projects:
            return ()
        inside = (path for path in self.old if path.startswith(self.suite.prefix))
        manifests = (path for path in inside if self.inner(path).endswith(f"/{ecosystem.manifest}"))
        return tuple(path.removesuffix(ecosystem.manifest) for path in manifests)
