"""The line of progress that follows each of an agent's attempts."""

import sys

from gate.agents.loop.outcome import Attempt


def show_attempt(attempt: Attempt) -> None:
    verdict = str(attempt.verdict)
    if attempt.rules:
        verdict += f" [{', '.join(attempt.rules)}]"
    facts = [verdict]
    if attempt.score is not None:
        facts.append(f"critic {attempt.score:.0%}")
    if attempt.input_tokens or attempt.output_tokens:
        facts.append(f"{attempt.input_tokens:,} tokens in, {attempt.output_tokens:,} out")
    if attempt.cost is not None:
        facts.append(f"${attempt.cost:.4f}")
    facts.append(f"{attempt.seconds:.0f} s")
    which = f"{attempt.candidate}." if attempt.candidate > 1 else ""
    print(f"{attempt.kind} {which}{attempt.number}: {', '.join(facts)}", file=sys.stderr, flush=True)
