"""The shapes on which every candidate is timed: log-uniform, since small and skinny products are where choice pays."""

import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from perfcast.gemm.protocol import Candidates, Precision
from perfcast.gemm.shapes import MAX_DIMENSION, Dimension, Range, distinct
from perfcast.measuring.settings import Instance, Sampling
from perfcast.selection.settings import SelectorSettings
from perfcast.user_input.settings import NonNegativeReal, Several
lazy from perfcast.gemm.shape_log import read_calls  # which imports pandas

FEATURES = ("m", "k", "n", "transpose_a", "transpose_b")
_NEARBY = 0.5  # a shape near a logged one has each size within 2 to this power of it


class Portfolio(Range, Sampling, Candidates):
    precisions: Several[Precision] = ("float64", "float32")
    smallest: Dimension = 8
    largest: Dimension = 2048
    transposed: Annotated[NonNegativeReal, Field(le=1)] = 0.25
    shape_log: Path | None = None
    selector: SelectorSettings = Field(default_factory=SelectorSettings)

    def _draws(self, rng: random.Random, calls: dict[tuple[int, ...], float]) -> Iterator[tuple[int, ...]]:
        """Log-uniform shapes or, three times in four if there is a log, ones near those that it holds."""
        low, high = math.log(self.smallest - 0.5), math.log(self.largest + 0.5)
        count = 50 * (self.train + self.test)
        near = iter(rng.choices(list(calls), list(calls.values()), k=count) if calls else ())
        for _ in range(count):
            if calls and rng.random() < 0.75:
                *sizes, a, b = next(near)
                yield (
                    *(min(math.ceil(size * 2 ** rng.uniform(-_NEARBY, _NEARBY)), MAX_DIMENSION) for size in sizes),
                    a,
                    b,
                )
            else:
                sizes = [round(math.exp(rng.uniform(low, high))) for _ in "mkn"]
                yield *sizes, *(int(rng.random() < self.transposed) for _ in "ab")

    def instances(self, precision: Precision, seed: int) -> dict[str, list[Instance]]:
        """Logged shapes are trained on first. Test shapes stay the same however many training shapes there are."""
        calls = {}
        if self.shape_log:
            calls = read_calls(self.shape_log, precision)
        logged = list(calls)[: self.train // 2]
        test = distinct(self._draws(random.Random(f"{seed} test"), calls), self.test, set(calls))
        drawn = distinct(self._draws(random.Random(f"{seed} train"), calls), self.train - len(logged), {*test, *logged})
        return {
            split: [dict(zip(FEATURES, shape, strict=True), precision=precision) for shape in shapes]
            for split, shapes in (("train", logged + drawn), ("test", test))
        }
