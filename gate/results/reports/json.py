"""The contract's JSON."""

import json

from gate.core.run import Run


def render(run: Run) -> str:
    return json.dumps(run.to_json(), indent=2) + "\n"
