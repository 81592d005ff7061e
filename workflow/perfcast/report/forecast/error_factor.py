"""Log-likelihoods in terms that need no statistics."""

import math

from perfcast.forecast.series import BINS
from perfcast.report.page.numbers import Number, plain

MEANING = "An error factor of 1.2 means that a model does as well as knowing the next miss rate to within 20%."


def within_factor(log_likelihood: float) -> float:
    """An even guess over a range of this factor either way would score the same. None is wider than all the bins."""
    return 10 ** (6 / BINS * math.exp(min(-log_likelihood, math.log(BINS))) / 2)


def factor(log_likelihood: float) -> Number:
    value = within_factor(log_likelihood)
    return plain(value, ".2f" if value < 100 else ",.0f")


def within(log_likelihood: float) -> str:
    found = factor(log_likelihood)
    return f"to within {found.value - 1:.0%}" if found.value < 1.995 else f"to within a factor of {found}"
