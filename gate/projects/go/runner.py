"""`go test` on one module."""

import posixpath
import shlex

from gate.projects.go.report import GoReport
from gate.projects.results import SuiteResult
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.toolchains.site import Site
from gate.system.git import Repository


def describe(repo: Repository, tree: str, suite: NativeSuite) -> str:
    return shlex.join(["go", "test", "-count=1", *suite.args, "./..."])


def require(site: Site) -> None:
    site.need("go")


def prepare(site: Site) -> tuple[list[str], dict[str, str]]:
    packages = sorted({f"./{posixpath.dirname(file)}" for file in site.chosen}) or ["./..."]
    return site.recorded(["go", "test", "-json", "-count=1", *site.suite.args, *packages]), {}


def read(site: Site) -> SuiteResult:
    return GoReport(site).read()
