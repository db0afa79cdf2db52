"""Whether a suite can be interrupted without leaving something behind that a later run would trip over.

Go, Rust, Java and the JavaScript runners skip their tests' clean-up when they are interrupted.
"""

from gate.projects.invocation import Invocation

_TEST_SIDE = (":(icase)*test*", ":(icase)*spec*", "*.config.*", "*.rs")
_CLEAN_UP = (
    r"\b(afterAll|afterEach|after|onTestFinished|Cleanup|TestMain)\(|globalTeardown|globalSetup|@After|impl Drop"
    r"|\bdefer |\bfinally\b"
)
# What outlives the process: files, child processes, containers and databases.
_LASTING = (
    r"\b(rm|rmdir|unlink|remove)(Sync)?\(|rimraf|os\.Remove|fs::remove|Files\.delete|child_process|execa|os/exec"
    r"|[Dd]ocker|[Tt]estcontainers|database/sql|jdbc|\b(prisma|knex|pg|mysql2?|mongoose|mongodb|sequelize|typeorm)\b"
    r"|redis|globalTeardown"
)


def has_lasting_clean_up(invocation: Invocation) -> bool:
    """Judged by the text of the tests. The hook and what it removes may lie in different files."""

    def mentions(pattern: str) -> bool:
        paths = invocation.repo.grep(invocation.tree, ["-E", "-e", pattern], *_TEST_SIDE)
        return any(_is_its_code(invocation, path) for path in paths)

    return mentions(_CLEAN_UP) and mentions(_LASTING)


def _is_its_code(invocation: Invocation, path: str) -> bool:
    suite = invocation.suite
    return path.startswith(suite.prefix) and (suite.ecosystem.is_opaque or path.endswith(suite.ecosystem.suffixes))
