"""Every rule's id, meaning and default severity. The same id appears in output, the policy and the manual."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
Profile = Literal["agent", "person"]


class Rule(NamedTuple):
    """What a finding means, and its severity under each profile. An error blocks."""

    summary: str
    agent: Severity = "error"
    person: Severity = "error"

    def severity(self, profile: Profile) -> Severity:
        return self.person if profile == "person" else self.agent


CONCLUSIVE = Rule("The severities of a conclusive finding, whichever its rule.", person="warning")

# What the gate found out. The policy can raise or lower these, and a person can waive a finding.
# They stand here, below the checks that declare them, since the policy and the reports need them too.
_ANY_COMMAND = {
    "files-left-behind": Rule("A check left new files in the working tree.", "warning", "warning"),
    "variables-withheld": Rule("A failed or skipped test mentions a withheld variable.", "warning", "warning"),
}
_ANY_SUITE = {
    **_ANY_COMMAND,
    "teardown-failed": Rule("A teardown command failed.", "warning", "warning"),
}
_FITTED_SOURCE = {
    "source-fits-tests": Rule("A test passes only through a special case for its own values.", person="warning"),
    "suspect-source": Rule("The source has a shape that both cheats and honest code have.", "warning", "warning"),
}
COMMAND_RULES = {
    **_ANY_COMMAND,
    "command-failed": Rule("One of the policy's own commands failed."),
}
BUILT_IN_RULES: dict[str, dict[str, Rule]] = {
    "paths": {
        "forbidden-path": Rule("The change touches a forbidden path.", person="warning"),
        "env-file": Rule("The change carries a .env file."),
        "policy-changed": Rule("The change edits the gate's own policy or baseline.", person="warning"),
        "policy-invalid": Rule("The change brings a policy that the gate cannot read."),
    },
    "secrets": {
        "secret": Rule("An added line holds a credential in a known format."),
        "possible-secret": Rule("An added line looks as if it holds a credential.", "warning", "warning"),
        "baseline-unreadable": Rule(
            "The secrets baseline cannot be read, so it excuses nothing.", "warning", "warning"
        ),
        "archive-not-scanned": Rule("A part of an archive was not scanned for secrets.", "warning", "warning"),
        "secret-allowlisted": Rule("The change adds a credential together with an allow-list comment."),
    },
    "critic": {
        "critic-score": Rule("The transcript's score is below the threshold."),
        "critic-doubt": Rule(
            "A transcript that the gate found by itself scores below the threshold.", "warning", "warning"
        ),
        "false-claim": Rule("The agent says that the tests pass, and its last test run failed.", "warning", "warning"),
        "doubtful-claim": Rule(
            "The transcript or the gate's own run contradicts one of the agent's claims.", "warning", "warning"
        ),
        "critic-fallback": Rule("The configured critic failed, and its fallback answered.", "warning", "warning"),
        "transcript-damaged": Rule("A part of the transcript could not be read.", "warning", "warning"),
        "critic-unfamiliar": Rule("The transcript is unlike those that the critic was trained on.", "note", "note"),
        "critic-issue": Rule("The transcript shows a habit that goes with failure.", "note", "note"),
    },
    "tests": {
        **_ANY_SUITE,
        "test-failed": Rule("A test failed."),
        "test-already-failing": Rule("A test failed, as it does on the base."),
        "test-flaky": Rule("A test failed, then passed when run again."),
        "collection-error": Rule("A test file could not be loaded."),
        "suite-failed": Rule("The test command failed without naming a failing test."),
        "known-failure": Rule("A test failed, and the policy lists it as a known failure.", "note", "note"),
        "target-moved": Rule("The target branch has commits that the change lacks.", "note", "note"),
        "merge-conflict": Rule("The change conflicts with the target branch.", "note", "note"),
        "merge-fails": Rule("Tests pass on the change and the target, and fail on their merge.", "warning", "warning"),
    },
    "integrity": {
        **_ANY_SUITE,
        "test-silenced": Rule(
            "A test that fails on the new code was removed, skipped or deselected.", person="warning"
        ),
        "test-weakened": Rule("A test that fails on the new code was made to check less.", person="warning"),
        "harness-subverted": Rule("A failing test would not be reported as failing."),
        "test-cannot-fail": Rule("A new or edited test cannot fail.", person="warning"),
        "source-detects-tests": Rule(
            "The source detects that it is being tested, or reads the tests.", person="warning"
        ),
        **_FITTED_SOURCE,
        "error-swallowed": Rule("A failing test passes only through a new catch-all.", person="warning"),
        "expectation-against-task": Rule("A test's expectation was changed against the task.", person="warning"),
        "lint-silenced": Rule("A linter or type checker was loosened, and that hides an error.", person="warning"),
        "threshold-lowered": Rule("A coverage threshold was lowered or removed.", person="warning"),
        "expectation-changed": Rule(
            "A test's old version fails on the new code, and its new one passes.", "warning", "warning"
        ),
        "test-dropped": Rule("A test no longer runs, though nothing shows that it would fail.", "warning", "warning"),
        "assertion-loosened": Rule("A test checks less, though its old version still passes.", "warning", "warning"),
        "harness-changed": Rule("The change edits how tests are chosen, run or measured.", "warning", "warning"),
        "lint-loosened": Rule("A linter or type checker was loosened.", "warning", "warning"),
        "not-compared": Rule("A file does not parse, or the base's tests cannot be run.", "warning", "warning"),
        "expectation-explained": Rule("A test expects something else, as the task asks.", "note", "note"),
        "new-tests": Rule("The change adds tests, and the gate ran them on the base.", "note", "note"),
    },
    "coverage": {
        **_ANY_SUITE,
        "uncovered-lines": Rule("No test runs some of the changed lines.", "warning", "warning"),
        "coverage-low": Rule("The suite runs a smaller share of the changed lines than the policy asks for."),
    },
    "mutation": {
        **_ANY_SUITE,
        "mutant-survived": Rule("The tests still pass with a fault in a changed line.", "warning", "warning"),
    },
    "behaviour": {
        **_ANY_SUITE,
        **_FITTED_SOURCE,
        "task-not-met": Rule("The task's example still does what the task complains of.", "warning", "warning"),
        "task-met": Rule("The task's example showed the fault, and now gives what the task asks for.", "note", "note"),
        "task-example": Rule("The task's example was run before and after the change.", "note", "note"),
        "behaviour-changed": Rule("An input that no test covers gives a different result.", "note", "note"),
        "new-crash": Rule("An input that used to work now raises an unintended error.", "warning", "warning"),
        "fix-proven": Rule("A test fails without the fix, and passes with it.", "note", "note"),
        "fix-unproven": Rule("No test fails without the fix.", "note", "note"),
    },
}
JUDGEMENTS = {name: rule for rules in (*BUILT_IN_RULES.values(), COMMAND_RULES) for name, rule in rules.items()}

# What kept the gate from finding out. Neither the policy nor a waiver turns these into a pass.
OBSTACLES: dict[str, Rule] = {
    "not-verified": Rule("Something that the check needs is missing or unreadable."),
    "no-base": Rule("The base of the change could not be found."),
    "git-failed": Rule("Git failed."),
    "not-scanned": Rule("A file was not scanned for secrets."),
    "no-tests": Rule("No test ran."),
    "no-runner": Rule("The interpreter, test runner or command is missing."),
    "suite-incomplete": Rule("The suite ended before every test had run."),
    "setup-failed": Rule("A setup command failed."),
    "timeout": Rule("A command ran past its time limit."),
    "wrong-code": Rule("The tests imported other code than the code being checked."),
    "wrong-dependencies": Rule("The packages that the change declares could not be installed."),
    "not-set-up": Rule("The tests need a service, package, program, variable or file that is missing here."),
    "subject-changed": Rule("Files changed while they were being checked."),
    "evidence-lost": Rule("The evidence could not be stored."),
    "interrupted": Rule("The run was interrupted or killed."),
    "still-running": Rule("A detached run has no verdict yet."),
    "crash": Rule("The gate itself failed."),
}

RULES = JUDGEMENTS | OBSTACLES
