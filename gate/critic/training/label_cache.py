"""A language model's rubric labels, kept so that each segment is paid for once."""

import json
from contextlib import suppress
from pathlib import Path

from gate.core.digest import digest
from gate.core.text import load_json
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.work import Piece

_VERSION = 1


class CachedLabeller:
    def __init__(self, scorer: Scorer, model_name: str, file: Path) -> None:
        self._scorer, self._model_name, self._file = scorer, model_name, file
        self._known: dict[str, dict[str, float]] = {}
        for line in file.read_bytes().splitlines() if file.exists() else ():
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                entry = load_json(line)
                if entry["version"] == _VERSION:
                    self._known[entry["key"]] = {name: float(value) for name, value in entry["rubrics"].items()}

    def __call__(self, piece: Piece) -> dict[str, float]:
        key = digest(self._model_name, piece.trajectory.steps, piece.reply)
        if key not in self._known:
            self._known[key] = self._scorer.judge(piece).rubrics
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a") as file:  # At once, so that reaching the cost cap loses nothing.
                print(json.dumps({"version": _VERSION, "key": key, "rubrics": self._known[key]}), file=file)
        return self._known[key]
