"""The packages whose tests a change can affect, by what `go list` says that each test binary is built from."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from gate.projects.affected.question import Affected, Question, changed_data, is_inert
from gate.projects.results import Selection, file_of

_LISTS = ("Deps", "EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles", "Imports", "TestImports", "XTestImports")
_FORMAT = "\t".join(["{{.ImportPath}}", "{{.Dir}}/", *(f'{{{{join .{name} "|"}}}}' for name in _LISTS)])
_COMPILED = (".go", ".s", ".S", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".syso")
_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum")
# With these, a test can build or read code that it does not import.
_REACH_ANYTHING = {"os/exec", "plugin", "go/parser", "go/build", "golang.org/x/tools/go/packages"}
# A string that names a source file or leads out of the package, or a walk through folders.
_READS_SOURCE = r'\.go["`]|["`]\.\.["`/]|\.Walk(Dir)?\('


class Package(NamedTuple):
    name: str
    folder: str
    """From the top of the repository, with a closing slash. It is absolute for a package from elsewhere."""
    dependencies: set[str]
    embedded: set[str]
    imports: set[str]
    test_imports: set[str]


def affected_tests(question: Question) -> Affected:
    suite = question.layout.suite
    relevant = [path for path in question.changed if not _is_for_another_language(path, question)]
    if not (relevant or question.failed):
        return Affected()
    listing = question.output_of(
        ["go", "list", "-e", "-test", "-deps", *_tags(suite.settings.args), "-f", _FORMAT, "./..."]
    )
    if listing is None:
        return Affected(doubt="`go list` failed")

    module = _Module(question, [package for package in _packages(listing) if not package.folder.startswith("/")])
    folders = {_folder_of(file_of(test)) for test in question.failed}
    if not folders <= module.tested.keys():
        return Affected(doubt="a package failed last time")
    for path in relevant:
        found = module.tests_reaching(path)
        if found is None:
            return Affected(doubt=changed_data(path))
        folders |= found
    if any(module.is_built_from(path) for path in relevant):
        folders |= module.starting_programs()
    if any(path.endswith(_COMPILED) for path in relevant):
        folders |= module.reading_source()

    files = [path for path in question.layout.new if path.endswith("_test.go") and _folder_of(path) in folders]
    if files and question.runner.is_wrapper:
        return Affected(files, f"`{question.runner.display}` chooses the packages itself")
    return Affected(files, None, Selection(tuple(files)) if files else None, is_isolated=True)


class _Module:
    def __init__(self, question: Question, packages: list[Package]) -> None:
        self._question = question
        self._packages = [package for package in packages if not package.name.endswith(".test")]
        folders = {package.name: package.folder for package in self._packages}
        self.tested: dict[str, set[str]] = {}
        """For each folder with tests, the folders that they are built from."""
        for binary in packages:
            if binary.name.endswith(".test"):
                used = {folders[name] for name in binary.dependencies if name in folders}
                self.tested[binary.folder] = {binary.folder, *used}

    def is_built_from(self, path: str) -> bool:
        return not path.endswith("_test.go") and bool(self._owners(path))

    def tests_reaching(self, path: str) -> set[str] | None:
        """The folders of the tests. None if it may be any."""
        home = self._question.home_of(path)
        if home and not any(package.folder.startswith(home.prefix) for package in self._packages):
            return set()  # Another module, which this one does not use.
        if posixpath.basename(path) in _MODULE_FILES:
            return None
        owners = self._owners(path)
        if path.endswith("_test.go") and owners:
            return owners & self.tested.keys()
        if owners:
            return {folder for folder, used in self.tested.items() if used & owners}
        above, testdata, _ = f"/{path}".partition("/testdata/")
        if testdata and (folder := f"{above}/"[1:]) in self.tested:
            return self._reading_testdata(folder)
        is_named = self._mentioning(["-F", "-e", f'{posixpath.basename(path)}"'])
        return set() if is_inert(path) and not is_named else None

    def starting_programs(self) -> set[str]:
        """Such a test may run `go build` on any package, itself or through a helper."""
        helpers = {package.folder for package in self._packages if package.imports & _REACH_ANYTHING}
        helpers = {folder for folder in helpers if "test" in folder}
        own = {package.folder for package in self._packages if package.test_imports & _REACH_ANYTHING}
        return {folder for folder, used in self.tested.items() if folder in own or used & helpers}

    def reading_source(self) -> set[str]:
        """Such a test may read any package's source as text, itself or through a helper."""
        readers = self._mentioning(["-E", "-e", _READS_SOURCE])
        own = {_folder_of(path) for path in readers if path.endswith("_test.go")}
        helpers = {_folder_of(path) for path in readers if not path.endswith("_test.go") and "test" in path}
        return {folder for folder, used in self.tested.items() if folder in own or used & helpers}

    def _owners(self, path: str) -> set[str]:
        """The folders of the packages that are built from it."""
        is_compiled = path.endswith(_COMPILED)
        return {
            package.folder
            for package in self._packages
            if path in package.embedded or (is_compiled and package.folder == _folder_of(path))
        }

    def _reading_testdata(self, folder: str) -> set[str] | None:
        """Its own package, and any that names the testdata of another."""
        others = self._mentioning(["-E", "-e", r'(\.\.|[[:alnum:]]/)[^ ]*testdata|"\.\.".*testdata'])
        if not all(path.endswith("_test.go") for path in others):
            return None
        return {folder, *map(_folder_of, others)} & self.tested.keys()

    def _mentioning(self, search: list[str]) -> list[str]:
        layout = self._question.layout
        return layout.repo.grep(layout.new_tree, search, f"{layout.suite.prefix}*.go")


def _packages(listing: str) -> Iterator[Package]:
    for line in listing.splitlines():
        name, folder, *lists = line.split("\t")
        if len(lists) == len(_LISTS):
            dependencies, *embedded, imports, inner, outer = (set(filter(None, each.split("|"))) for each in lists)
            files = {folder + file for each in embedded for file in each}
            yield Package(name, folder, dependencies, files, imports, inner | outer)


def _is_for_another_language(path: str, question: Question) -> bool:
    """Inside the module, it may still be embedded."""
    home, suite = question.home_of(path), question.layout.suite
    return home is not None and home.ecosystem is not suite.ecosystem and not path.startswith(suite.prefix)


def _tags(arguments: tuple[str, ...]) -> list[str]:
    words = " ".join(arguments).replace("-tags ", "-tags=").split()
    return [word for word in words if word.lstrip("-").startswith("tags=")]


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
