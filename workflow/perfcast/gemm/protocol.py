"""How a product is timed."""

from typing import Literal

from perfcast.settings import Positive, PositiveReal, Settings

Precision = Literal["float64", "float32"]
Shape = tuple[int, int, int]  # m, k, n


class Protocol(Settings):
    trials: Positive = 5
    min_seconds: PositiveReal = 0.015
    threads: Positive | None = None
