"""All the figures for one repository."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice, takewhile

from gate.core.words import count
from gate.forges.protocol import Forge
from gate.forges.trust import Trust
from gate.pull_requests.metrics import archived, flow
from gate.pull_requests.metrics.accuracy import Accuracy
from gate.pull_requests.metrics.figures import Report
from gate.pull_requests.metrics.histories import gather, is_dependency_update
from gate.pull_requests.metrics.quality import quality
from gate.repo.pulls import fetch_tips
from gate.repo.snapshot import scratch_space
from gate.results.archive.index import Filter
from gate.results.archive.store import Archive
from gate.system.git import Repository


def measure(
    repo: Repository, forge: Forge, since: str, limit: int, agents: Sequence[str], bots: Sequence[str]
) -> Report:
    recent = takewhile(lambda pull: pull.created >= datetime.fromisoformat(since), forge.pulls("all"))
    pulls = list(islice((pull for pull in recent if not is_dependency_update(pull)), limit + 1))
    notices = [f"Only the newest {limit} pull requests are counted. --limit raises that."] * (len(pulls) > limit)
    archive = Archive(repo.state_dir)
    by_agents = [each for each in archive.summaries(Filter(since=since)) if each["agent"]]
    default = forge.default_branch()
    tip = fetch_tips(repo, forge, default).get(default)
    branches = {each["branch"] for each in by_agents} - {default}
    is_trusted = Trust(forge, bots)
    histories = gather(repo, forge, pulls[:limit], is_trusted, agents, branches)
    if gone := sum(each.change is None for each in histories):
        notices.append(f"The commits of {count(gone, 'pull request')} could not be fetched.")
    if is_trusted.ignored:
        notices.append(f"Bot posts by {', '.join(is_trusted.ignored)} are not counted: --bot LOGIN admits an account.")
    accuracy, runs = Accuracy(repo, histories, tip), archived.recent_runs(archive, since)
    with scratch_space(repo) as temp:
        figures = [
            flow.first_run_failures(histories),
            archived.blocks(runs, {each["tree"] for each in by_agents}),
            flow.time_to_approval(histories),
            flow.review_rounds(histories),
            accuracy.precision(),
            accuracy.recall(),
            *quality(repo, histories, temp, notices),
            archived.coverage(archive, runs),
            archived.cost(archive, histories, since),
        ]
    return Report(forge.location.repository, since[:10], len(histories), figures, notices)
