"""Reading and writing the embedded model, as versioned JSON."""

import json
import math
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.blind_spots import BLIND_SPOTS
from gate.critic.scoring.features import NUMBERS
from gate.critic.scoring.model import VERSION, Model, Scale

SHIPPED = Path(__file__).with_name("model.json")
_RETRAIN = "Delete it, or fit it again with `verify-gate critic train --force`."


def to_bytes(model: Model) -> bytes:
    data = {"version": VERSION, **asdict(model)}
    return (json.dumps(data, indent=0, sort_keys=True) + "\n").encode()


def parse_model(content: bytes, name: str) -> Assessor:
    # Not through msgspec: a run with a transcript reads the model even when its tree is already verified.
    try:
        data = load_json(content)
        version = data.pop("version")
        if version == VERSION:
            return _current(data)
        if version == 1:
            return _version_1(data)
    except KeyError as error:
        raise CannotVerify(f"{name} is not a critic's model: it lacks {error}.", _RETRAIN) from error
    except ArithmeticError as error:
        raise CannotVerify(f"{name} is not a critic's model: a number is out of range.", _RETRAIN) from error
    except (ValueError, TypeError, AttributeError) as error:
        raise CannotVerify(f"{name} is not a critic's model: {error}.", _RETRAIN) from error
    raise CannotVerify(f"The model {name} has version {version}, and this gate reads 1 to {VERSION}.", _RETRAIN)


def _current(data: dict[str, Any]) -> Model:
    scales = {name: Scale(*data["scales"][name]) for name in NUMBERS}
    data["scales"] = scales
    data["usual_blind_spots"] = {name: data["usual_blind_spots"][name] for name in BLIND_SPOTS}
    model = Model(**data)
    numbers = [end / scale.spread for scale in scales.values() for end in scale]
    _check(data, [*numbers, *model.usual_blind_spots.values(), model.average_word_effect])
    return model


def _version_1(data: dict[str, Any]) -> Assessor:
    from gate.critic.scoring.version1.model import Version1Model

    model = Version1Model(**data)
    numbers = [mean / spread for mean, spread in model.scales.values()]
    _check(data, [*numbers, *model.averages.values()])
    return model


def _check(data: dict[str, Any], own_numbers: list[float]) -> None:
    """The fields that every version has."""
    tables = (data["rarity"], data["success"], data["held_out"], *data["heads"].values())
    numbers = [value for table in tables for value in table.values()]
    numbers += [data["slope"], data["offset"], *own_numbers]
    if not all(map(math.isfinite, numbers)) or not 0 <= data["threshold"] <= 1 or not data["success"]:
        raise ValueError("a number is out of range")


def read_model(path: Path) -> Assessor:
    try:
        return parse_model(path.read_bytes(), str(path))
    except OSError as error:
        raise CannotVerify(f"The model {path} cannot be read: {error.strerror}.", "Check its path.") from error


@cache
def shipped_model() -> Model:
    model = read_model(SHIPPED)
    assert isinstance(model, Model)
    return model


def trained_path(state_dir: Path) -> Path:
    """Where `critic train` leaves a clone's own model."""
    return state_dir / "critic" / "model.json"


def clone_model(state_dir: Path | None) -> Assessor:
    if state_dir and trained_path(state_dir).exists():
        return read_model(trained_path(state_dir))
    return shipped_model()
