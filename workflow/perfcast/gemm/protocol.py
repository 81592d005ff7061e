"""How a product is timed."""

from typing import Literal

from perfcast.user_input.settings import Positive, PositiveReal, Settings, Several

Precision = Literal["float64", "float32"]
Library = Literal["mkl", "openblas", "blis"]
Shape = tuple[int, int, int]  # m, k, n


class Protocol(Settings):
    trials: Positive = 5
    min_seconds: PositiveReal = 0.015
    threads: Positive | None = None


class Candidates(Settings):
    """Which algorithms make up the portfolio, and the least time of a trial."""

    libraries: Several[Library] = ("mkl", "openblas", "blis")
    threads: Positive | None = None
    min_seconds: PositiveReal = 0.001
