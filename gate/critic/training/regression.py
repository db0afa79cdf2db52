"""Logistic regression with priors. The only module that needs NumPy and SciPy."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gate.core.errors import CannotVerify
from gate.critic.scoring.assessment import Weights

try:
    import numpy as np
    from scipy import optimize, sparse, special
except ImportError as error:
    raise CannotVerify("Fitting needs NumPy and SciPy.", "Install verify-gate with its extra `train`.") from error

DIGITS = 4


class Prior(NamedTuple):
    mean: float
    firmness: float
    """One over the variance."""
    most: float | None = None


def regress(rows: Sequence[Mapping[str, float]], targets: Sequence[float], priors: Mapping[str, Prior]) -> Weights:
    """Each weight has a normal prior. A target may be a probability."""
    columns = {name: index for index, name in enumerate(priors)}
    indices = [columns[name] for row in rows for name in row]
    ends = np.cumsum([0, *map(len, rows)])
    values = [value for row in rows for value in row.values()]
    inputs = sparse.csr_array((values, indices, ends), shape=(len(rows), len(columns)), dtype=float)
    wanted = np.array(targets, dtype=float)
    means, firmness = np.array([[prior.mean, prior.firmness] for prior in priors.values()], dtype=float).T
    # Solved in units of each weight's own curvature, where it converges in a few steps.
    unit = 1 / np.sqrt(firmness + inputs.multiply(inputs).sum(axis=0) / 8)

    def loss(scaled: Any) -> tuple[float, Any]:
        weights = scaled * unit
        log_odds, pull = inputs @ weights, firmness * (weights - means)
        value = (np.logaddexp(0, log_odds) - wanted * log_odds).sum() + pull @ (weights - means) / 2
        return float(value), (inputs.T @ (special.expit(log_odds) - wanted) + pull) * unit

    bounds = [(None, prior.most) for prior in priors.values()]
    found = optimize.minimize(loss, means / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12})
    rounded = (round(float(weight), DIGITS) for weight in found.x * unit)
    return {name: weight for name, weight in zip(priors, rounded, strict=True) if weight}


def offset_for(log_odds: Sequence[float], rate: float) -> float:
    """What must be added to each for their mean probability to be `rate`."""
    values = np.array(log_odds)
    offset = optimize.brentq(lambda shift: special.expit(values + shift).mean() - rate, -50, 50)
    return round(float(offset), DIGITS)
