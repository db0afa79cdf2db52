"""Phrases that the reports and the model's tools share."""

from gate.core.words import count
from gate.pull_requests.qa.record import Claim, ExampleRun, Observation, Outcome, Record

OUTCOMES: dict[Outcome, str] = {
    "holds": "works on the base and the head",
    "fixed": "fails on the base, works on the head",
    "head_only": "works on the head; the base could not be run",
    "regressed": "works on the base, fails on the head",
    "fails": "works on neither side",
    "flaky": "failed on the head once, then worked",
    "not_run": "could not be run",
}


def verdict_name(record: Record) -> str:
    return record.verdict.replace("_", " ").upper()


def lead_up(record: Record, step: Observation) -> str:
    """What was done before a step, without which it cannot be reproduced."""
    ids = next((trial.head for trial in record.trials if step.id in trial.head), ())
    actions = [" ".join(earlier.action.split())[:200] for earlier in record.observations(ids) if earlier.id < step.id]
    shown = actions if len(actions) <= 8 else [*actions[:2], "…", *actions[-5:]]
    return "".join(f"first: {action}\n" for action in shown)


def subject(record: Record) -> str:
    head = (record.head or "")[:7] if record.is_committed else f"the working tree ({(record.tree or '')[:7]})"
    return f"{head} against {record.before[:7]}" if record.before else head


def origin(claim: Claim) -> str:
    names = {"declared": "declared", "proposed": "brought by the change", "change": "new", "unchanged": "kept"}
    return "from the task" if claim.kind == "example" else names[claim.kind]


def means(record: Record) -> str:
    model = f"{record.model}, {count(record.iterations, 'call')}, ${record.cost:.2f}" if record.model else "no model"
    sandbox = [f"sandbox: {record.sandbox}"] if record.sandbox else []
    return "; ".join([count(len(record.steps), "recorded step"), *sandbox, model, f"{record.seconds:.0f} s"])


def network_use(record: Record) -> list[str]:
    """One sentence, or none if nothing had the network."""
    phases = {"the setup commands": record.setup_had_network, "the scenarios": record.scenarios_had_network}
    who = " and ".join(phase for phase, had_network in phases.items() if had_network)
    if not who:
        return []
    return [f"{who.capitalize()} had the network. Nothing in the gate limited which hosts they could reach."]


def transcript(step: Observation, room: int, *, with_headers: bool = False) -> str:
    """What was done and seen, as a terminal would show it. Output is indented, so it cannot pose as the harness."""
    is_command = step.kind in ("run", "setup", "start")
    lines = [f"step {step.id}, {step.side}: {'$ ' if is_command else ''}{_indented(step.action, max(room, 300))}"]
    if step.status is not None:
        lines.append(f"  {'exit' if is_command else 'HTTP'} status {step.status}")
    shows_headers = with_headers or any("header" in miss for miss in step.misses)
    for text in (step.headers if shows_headers else "", step.output):
        if text.strip():
            lines.append(f"  | {_indented(text, room)}")
    lines += [f"  console: {_indented(error, 300)}" for error in step.console_errors[:5]]
    if step.server_log.strip() and not step.is_ok:
        lines.append(f"  the server printed:\n  | {_indented(step.server_log, room)}")
    lines += [f"  NOT MET: {_indented(miss, 300)}" for miss in step.misses[:5]]
    return "\n".join(lines + ([f"  NOT RUN: {_indented(step.obstacle, 300)}"] if step.obstacle else []))


def comparison(example: ExampleRun, room: int) -> str:
    parts = {"example": example.code, "base": example.before, "head": example.after, "wanted": example.wanted}
    return "\n".join(f"{label}:\n  | {_indented(text, room)}" for label, text in parts.items() if text)


def shortened(text: str, room: int) -> str:
    """The start, and more of the end, where results are."""
    start, end = room // 4, len(text) - room * 3 // 4
    return text if len(text) <= room + 50 else f"{text[:start]}\n[{end - start:,} characters left out]\n{text[end:]}"


def _indented(text: str, room: int) -> str:
    return shortened(text.strip("\n"), room).replace("\n", "\n  | ")
