"""Between probabilities and log-odds."""

import math


def sigmoid(log_odds: float) -> float:
    # This form of the logistic function cannot overflow, whatever an imported run holds.
    return (1 + math.tanh(log_odds / 2)) / 2


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
