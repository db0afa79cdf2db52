"""Between probabilities and log-odds."""

import math


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
