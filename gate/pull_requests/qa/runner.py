"""One QA run, from a change to its redacted record."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.pull_requests.qa.briefing import BUILT_IN, RULES, Account, Statement, describe_change
from gate.pull_requests.qa.declared import Declared, declare
from gate.pull_requests.qa.example import may_have_example, try_example
from gate.pull_requests.qa.harness import Harness
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.scenario_files import write_scenarios
from gate.pull_requests.qa.session import Confinement
from gate.pull_requests.qa.store import new_record, redacted
from gate.pull_requests.qa.verdict import conclude
from gate.pull_requests.qa.wording import OUTCOMES
from gate.pull_requests.shared.agent import as_data, work
from gate.pull_requests.shared.limits import Limits
from gate.pull_requests.shared.reading import CodeReader
from gate.pull_requests.shared.safeguards import Safeguards
from gate.pull_requests.shared.skills import Skill, load_guidelines
from gate.results.reports.wording import printable
from gate.system.git import Repository
from gate.system.llm.client import Llm
from gate.system.llm.loading import load_litellm
from gate.system.patterns import Patterns

_NETWORK = {"setup": "during `set_up` only", "always": "throughout", "never": "at no time"}


@dataclass(frozen=True)
class Assignment:
    repo: Repository
    change: Change
    safeguards: Safeguards
    limits: Limits
    confine: Callable[[], Confinement]
    """Raises `CannotVerify` where there is no sandbox."""
    temp: Path

    def new_record(self) -> Record:
        record, change = new_record(), self.change
        record.base, record.head, record.tree = change.base, change.head, change.tree
        record.before, record.is_committed = self.repo.resolve(change.start), change.kind == "commit"
        return record

    @contextmanager
    def running(self, record: Record) -> Iterator[Callable[[], Harness]]:
        """Whatever stops the work, what was seen until then is kept."""

        def open_harness() -> Harness:
            confinement = self._confine(record)
            if self.safeguards.policy.qa.network == "never" and not confinement.can_shut_network:
                cause = 'The policy sets `qa.network` to "never", and with no sandbox the network cannot be shut.'
                raise CannotVerify(cause, "Install bubblewrap, or a container engine.")
            if record.sandbox == "none":
                record.notices.append("There was no sandbox: the machine was declared disposable.")
            return Harness(
                self.repo, self.change, self.safeguards, confinement, self.limits, record, self.temp, announce
            )

        def announce(line: str) -> None:
            print(f"qa: {printable(self.safeguards.redactor.text(line))}", file=sys.stderr, flush=True)

        try:
            with redirect_stdout(sys.stderr):
                yield open_harness
        except CannotVerify as error:
            record.stopped = f"{error.cause} {error.next_step}"
        conclude(record)

    def run_example(self, record: Record, task: str) -> None:
        if may_have_example(task):
            record.task = task
            try_example(self.repo, self.change, self._confine(record), self.temp, record)

    def _confine(self, record: Record) -> Confinement:
        confinement = self.confine()
        record.sandbox = confinement.sandbox.name
        return confinement

    def finished(self, record: Record) -> Record:
        record.seconds = round(time.time() - record.started, 2)
        safe: Record = redacted(record, self.safeguards.redactor.text)
        return safe


def examine(job: Assignment, llm: Llm | None, said: Account, shared: Sequence[Skill], *, accept: bool) -> Record:
    record, policy = job.new_record(), job.safeguards.policy.qa
    if not job.change.files:
        record.verdict, record.reason = "skipped", "The change is empty. --base names what to compare it with."
        return job.finished(record)
    declared = declare(job.repo, job.change, policy.scenarios, record, accept=accept)
    prose = Patterns(policy.prose)
    if all(prose.match(file.path) for file in job.change.files):
        llm = None
        if not declared:
            record.verdict, record.reason = "skipped", "The change touches only prose (`qa.prose`)."
            return job.finished(record)
    with job.running(record) as open_harness:
        job.run_example(record, said.task)
        if not (declared or llm or record.examples):
            cause = f"There is nothing to run: no model is set, and {policy.scenarios}/ holds no scenario."
            raise CannotVerify(cause, "Declare a scenario there, describe the change by example, or set LLM_API_KEY.")
        harness = open_harness()
        for claim, plan in declared:
            harness.compare(claim, plan)
        if llm:
            _investigate(job, harness, llm, declared, said.statements, shared)
    if llm and record.model:
        record.cost, record.iterations = round(llm.budget.spent, 6), job.limits.iterations
        record.notices += filter(None, [llm.budget.price_notice])
    return job.finished(record)


def _investigate(
    job: Assignment,
    harness: Harness,
    llm: Llm,
    declared: Sequence[Declared],
    statements: Sequence[Statement],
    shared: Sequence[Skill],
) -> None:
    load_litellm()  # Without the extra `llm`, this says so. The tools below need its pydantic.
    from gate.pull_requests.qa.investigator import Investigator

    record, change, redactor = harness.record, job.change, job.safeguards.redactor
    guidelines = load_guidelines(job.repo, change.base, BUILT_IN, (file.path for file in change.files), shared)
    record.model, record.guidelines = llm.model, guidelines.sources
    record.notices += guidelines.notices
    reader = CodeReader(job.repo, change, redactor)
    task = [describe_change(job.repo, change, reader, redactor.text, statements)]
    if declared:
        results = "\n".join(f"{trial.plan.scenario.name}: {OUTCOMES[trial.outcome]}" for trial in record.trials)
        task.append(as_data("the repository's own scenarios, which have run already", results))
        task.append(as_data("one of them, with its setup", write_scenarios([declared[0].plan])))
    task.append(f"The network is open {_NETWORK[job.safeguards.policy.qa.network]}. Begin.")
    tools = [*reader.tools(), *Investigator(harness).tools()]
    work(llm, job.limits, f"{RULES}\n\n{guidelines.text}", "\n\n".join(task), tools)
