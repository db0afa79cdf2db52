"""Settings that only a person may choose, and that `install` and `init` offer at a terminal."""

import re
from contextlib import suppress

from gate.cli.output import ask, confirm, why_not_a_person
from gate.core.errors import CannotVerify
from gate.core.policy import Policy
from gate.core.words import count
from gate.repo.base import find_base
from gate.repo.policy.editing import with_settings
from gate.repo.policy.files import USUAL_FILES, PolicyFile, read_from_disk
from gate.repo.policy.waivers import grant
from gate.results.reports.wording import printable
from gate.system.files import write_atomically
from gate.system.git import Repository, split_nul

_PINNED_PACKAGES = re.compile(
    r"(^|/)((uv|poetry|pdm|yarn|bun)\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml"
    r"|[^/]*requirements[^/]*(/[^/]+)?\.txt)$"
)
_ONLY_THE_CACHE = "Where the installed packages are not a commit's, the gate installs them from the local cache only."


def existing_policy(repo: Repository) -> PolicyFile | None:
    files = (read_from_disk(repo.root / name, name) for name in USUAL_FILES if (repo.root / name).exists())
    return next((file for file in files if file.policy()), None)


def likely_base(repo: Repository) -> str | None:
    with suppress(CannotVerify):
        return find_base(repo, None)
    return repo.resolve("HEAD")  # The remote is still empty.


def adopt(repo: Repository, file: PolicyFile, command: str) -> None:
    grant(repo, file.waiver_id(), "policy-changed", file.path, f"adopted with `verify-gate {command}`")


def offer_downloads(repo: Repository, file: PolicyFile, *, may_ask: bool) -> PolicyFile:
    """Returns the policy as it then is on disk."""
    if "allow_downloads" in str(file.table()).lower().replace("-", "_"):
        return file  # Someone has decided.
    paths = split_nul(repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    if not _policy_in(file).tests.enabled or not any(map(_PINNED_PACKAGES.search, paths)):
        return file
    if not may_ask or why_not_a_person():
        print(f"{_ONLY_THE_CACHE} A person can allow downloads: `tests.allow_downloads`, or `verify-gate init`.")
        return file
    print(_ONLY_THE_CACHE)
    if not confirm("Allow it to download them, into a folder of its own?"):
        return file
    return _save(repo, with_settings(file, "tests", {"allow_downloads": True}))


def offer_known_failures(repo: Repository, file: PolicyFile) -> PolicyFile:
    """For a person at a terminal. Returns the policy as it then is on disk."""
    base = likely_base(repo)
    if base is None or not _policy_in(file).tests.enabled:
        return file
    if not confirm("Run the tests on the base now, to record any that already fail?"):
        return file
    known = _policy_in(file).tests.known_failures
    failing = [name for name in _failing_tests(repo, file, base) if name not in known]
    if not failing:
        return file
    print(*(printable(f"  {name}") for name in failing), sep="\n")
    if not confirm(f"Record {count(len(failing), 'known failure')}? Any other failure still blocks."):
        return file
    reason = ask("Reason:")
    if not reason:
        print("A known failure needs a reason, so none was recorded.")
        return file
    return _save(repo, with_settings(file, "tests.known_failures", dict.fromkeys(failing, reason)))


def _failing_tests(repo: Repository, file: PolicyFile, base: str) -> list[str]:
    """Those that fail on the base, and those that were flaky when the gate last blocked."""
    from gate.checks.tests.known_failures import failing_test_of
    from gate.engine.verify import Options, verify
    from gate.repo.changes import commit_change
    from gate.results.archive.index import Filter
    from gate.results.archive.store import Archive

    archive = Archive(repo.state_dir)
    findings = []
    for summary in archive.summaries(Filter("blocked"), limit=1):
        findings += [finding for finding in archive.load(summary["id"]).findings if finding.rule == "test-flaky"]
    options = Options(only=("tests",), config=repo.root / file.path, use_cache=False)
    run = verify(repo, lambda _: commit_change(repo, base, base), options)
    names = list(dict.fromkeys(filter(None, map(failing_test_of, [*run.findings, *findings]))))
    if not names and run.verdict == "passed":
        print("There is nothing to record.")
    elif not names:
        print(f"The suite does not pass, and names no failing test: `verify-gate archive show {run.id}`")
    return names


def _policy_in(file: PolicyFile) -> Policy:
    return file.policy() or Policy()


def _save(repo: Repository, file: PolicyFile) -> PolicyFile:
    path = (repo.root / file.path).resolve()
    write_atomically(path, file.content or b"", mode=path.stat().st_mode if path.exists() else 0o666)
    return file
