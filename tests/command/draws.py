"""Draws a response of each family that iterates, given its linear predictor. Any dispersion is 0.5."""

import math
from random import Random


def poisson(draw: Random, mean: float) -> int:
    count, time = 0, draw.expovariate(1)
    while time < mean:
        count, time = count + 1, time + draw.expovariate(1)
    return count


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


RESPONSES = {
    "logistic": lambda draw, predictor: int(draw.random() < sigmoid(predictor)),
    "poisson": lambda draw, predictor: poisson(draw, math.exp(predictor)),
    "negative-binomial": lambda draw, predictor: poisson(draw, math.exp(predictor) * draw.gammavariate(2, 0.5)),
    "student-t": lambda draw, predictor: predictor + draw.gauss(0, 0.5) / math.sqrt(draw.gammavariate(2, 0.5)),
}
