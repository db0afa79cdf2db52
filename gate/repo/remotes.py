"""What the destination of a push holds, as it says itself.

Tracking refs cannot tell: the URL may have changed, there may be several, or a branch may have been deleted.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.policy import Policy
from gate.repo.base import USUAL_DEFAULTS, default_branch
from gate.repo.changes import commits_between
from gate.repo.inherited import without_upstream
from gate.repo.policy.files import USUAL_FILES, PolicyFile
from gate.repo.provenance import TrackingRef, before_own_work, refs_holding, upstream_refs
from gate.repo.pushes import Destination, RefUpdate
from gate.repo.snapshot import scratch_space
from gate.system.git import Repository

_HEADS = "refs/heads/"
# The commits go to the run's scratch space, and no ref, tag or file of the repository changes.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
_ALIAS = "verify-gate-destination:"


class _Advertised(NamedTuple):
    refs: dict[str, str]
    head: str | None
    """The ref that the remote's HEAD names."""


@contextmanager
def remote_destination(repo: Repository, remote: str, url: str, updates: Sequence[RefUpdate]) -> Iterator[Destination]:
    """Commits that had to be fetched are there until the block ends. Raises `CannotVerify`."""
    # The policy can come from another remote, as for a new fork.
    tracked = default_branch(repo, sorted(repo.remotes(), key=lambda name: name != remote))
    tracked_ref, tracked_tip = (_HEADS + tracked[0], tracked[1]) if tracked else (None, None)
    try:
        advertised = _ask(repo, url)
    except CannotVerify:
        # All that is known is what git gave the hook: the old commit of each ref.
        yield Destination(tracked_ref, tracked_tip, tips=(), refs=None)
        return

    with ExitStack() as cleanup:
        fetcher = _Fetcher(repo, url, advertised.refs, cleanup)
        default_ref = _default_ref(advertised, tracked_ref) or _branch_with_policy(fetcher, remote)
        if default_ref:
            fetcher.fetch([default_ref])
        pushed = [update.new for update in updates if update.new]
        fetcher.fetch(_branches_that_may_hold(repo, fetcher.known_tips(), pushed))

        if default_ref:
            yield Destination(default_ref, advertised.refs[default_ref], fetcher.known_tips(), advertised.refs)
        else:
            is_stale = default_branch(repo, [remote]) is not None
            if tracked is None and (elsewhere := _default_at_fetch_url(repo, remote, url)):
                (tracked_ref, tracked_tip), is_stale = elsewhere, True
            yield Destination(tracked_ref, tracked_tip, fetcher.known_tips(), advertised.refs, is_stale)


def without_other_remotes(repo: Repository, change: Change, remote: str, destination: Destination) -> Change:
    """A fork is not charged for its upstream. A remote is asked only if its tracking refs claim some of the change."""
    if destination.is_default_stale:
        return change
    others = [ref for ref in refs_holding(repo, change.commits) if ref.remote != remote]
    claims = upstream_refs(repo, others, to_default=change.ref == destination.default_ref)
    with ExitStack() as cleanup:
        tips = []
        for name in dict.fromkeys(ref.remote for ref in claims):
            with suppress(CannotVerify):  # A remote that does not answer vouches for nothing.
                tips += _real_tips(repo, [ref for ref in claims if ref.remote == name], cleanup)
        return without_upstream(repo, change, before_own_work(repo, tips))


def _real_tips(repo: Repository, refs: list[TrackingRef], cleanup: ExitStack) -> list[str]:
    """Where the branches of one remote are now."""
    url = repo.text("ls-remote", "--get-url", "--", refs[0].remote)
    fetcher = _Fetcher(repo, url, _ask(repo, url).refs, cleanup)
    names = [_HEADS + ref.branch for ref in refs]
    fetcher.fetch(names)
    return [fetcher.refs[name] for name in names if name in fetcher.refs]


class _Fetcher:
    def __init__(self, repo: Repository, url: str, refs: dict[str, str], cleanup: ExitStack) -> None:
        self.repo = repo
        self.refs = refs
        self._url = url
        self._cleanup = cleanup
        self._known = _present(repo, refs.values())
        self._has_scratch_space = False

    def known_tips(self) -> tuple[str, ...]:
        return tuple(sorted(self._known))

    def fetch(self, names: Iterable[str]) -> None:
        """Those of these refs that the remote has, and whose commits are not here yet."""
        missing = [name for name in names if name in self.refs and self.refs[name] not in self._known]
        if not missing:
            return
        if not self._has_scratch_space:
            self._cleanup.enter_context(scratch_space(self.repo))
            self._has_scratch_space = True
        try:
            _contact(self.repo, self._url, ("-c", "fetch.writeCommitGraph=false", *_FETCH), missing)
        except CannotVerify as error:
            cause = f"The remote's {missing[0]} has moved, and its commits could not be fetched.\n{error.cause}"
            raise CannotVerify(cause, "Run `git fetch`, then push again.", "no-base") from error
        self._known = _present(self.repo, self.refs.values())
        if any(self.refs[name] not in self._known for name in missing):
            raise CannotVerify("The remote changed while the gate was asking it.", "Push again.", "no-base")


def _ask(repo: Repository, url: str) -> _Advertised:
    refs, head = {}, None
    listing = _contact(repo, url, ("ls-remote", "--symref"), ["HEAD", f"{_HEADS}*", "refs/tags/*"])
    for line in listing.splitlines():
        value, _, name = line.partition("\t")
        if value.startswith("ref: "):
            head = value.removeprefix("ref: ") if name == "HEAD" else head
        elif name.startswith((_HEADS, "refs/tags/")) and not name.endswith("^{}"):
            refs[name] = value
    return _Advertised(refs, head)


def _contact(repo: Repository, url: str, command: Sequence[str], refs: Sequence[str]) -> str:
    # Git has rewritten the URL for pushing, and `insteadOf` must not turn it into that of a mirror for fetching.
    # Git rewrites only once, so an alias for it arrives unchanged.
    alias = f"--config-env=url.{url}.insteadOf=VERIFY_GATE_ALIAS"
    return repo.text(alias, *command, "--", _ALIAS, *refs, env={"VERIFY_GATE_ALIAS": _ALIAS})


def _present(repo: Repository, ids: Iterable[str]) -> set[str]:
    """Those that this clone has. A partial clone must not go and get the others one by one."""
    question = "".join(f"{oid}\n" for oid in set(ids)).encode()
    answers = repo.text("cat-file", "--batch-check=%(objectname)", stdin=question, env={"GIT_NO_LAZY_FETCH": "1"})
    return {line for line in answers.splitlines() if " " not in line}


def _default_ref(advertised: _Advertised, tracked_ref: str | None) -> str | None:
    """A bare repository's HEAD often names a branch that nobody ever pushed."""
    candidates = (advertised.head, tracked_ref, *(_HEADS + name for name in USUAL_DEFAULTS))
    return next((ref for ref in candidates if ref in advertised.refs), None)


def _default_at_fetch_url(repo: Repository, remote: str, push_url: str) -> tuple[str, str] | None:
    """The ref and tip. An empty mirror, as a second push URL, has no policy yet, and the first URL may have one."""
    url = repo.text("ls-remote", "--get-url", "--", remote)
    if url == push_url:
        return None
    try:
        advertised = _ask(repo, url)
    except CannotVerify:
        return None
    ref = _default_ref(advertised, None)
    if ref is None or not _present(repo, [advertised.refs[ref]]):
        return None
    return ref, advertised.refs[ref]


def _branch_with_policy(fetcher: _Fetcher, remote: str) -> str | None:
    """With no default branch, the rules are clear only if no branch has any, or there is only one branch."""
    branches = [ref for ref in fetcher.refs if ref.startswith(_HEADS)]
    fetcher.fetch(branches)
    with_policy = [ref for ref in branches if _policy_at(fetcher.repo, fetcher.refs[ref])]
    if not with_policy:
        return None
    if len(branches) == 1:
        return branches[0]
    raise CannotVerify(
        f"The remote does not say which branch is its default, so the policy of {with_policy[0]} may or may not apply.",
        f"Set the default branch on the server, or run `git remote set-head {remote} BRANCH` after a fetch.",
        "no-base",
    )


def _policy_at(repo: Repository, commit: str) -> Policy | None:
    policies = (PolicyFile(path, repo.read_file(commit, path)).policy() for path in USUAL_FILES)
    return next(filter(None, policies), None)


def _branches_that_may_hold(repo: Repository, known: Sequence[str], pushed: Sequence[str]) -> list[str]:
    """The branches whose tracking refs claim commits that seem to be leaving.

    If such a branch has moved on, only its new commits can show that it still holds those.
    """
    leaving = commits_between(repo, known, pushed)
    return list(dict.fromkeys(_HEADS + ref.branch for ref in refs_holding(repo, leaving)))
