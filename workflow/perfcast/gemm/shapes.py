"""The shapes that the paper's study times. The standard library's generator gives the same ones everywhere."""

import itertools
import random
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from perfcast.errors import PerfcastError
from perfcast.gemm.protocol import Shape
from perfcast.user_input.settings import Count, Positive, Settings

MAX_DIMENSION = 2**16
MAX_SHAPES = 10**6
Dimension = Annotated[Positive, Field(le=MAX_DIMENSION)]
# A plane is named after its free dimension. The other two are equal.
PLANES = ("k", "m", "n")


class Range(Settings):
    smallest: Dimension
    largest: Dimension

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.smallest >= self.largest:
            raise ValueError(f"smallest ({self.smallest}) must be below largest ({self.largest})")
        return self


class Shapes(Range):
    smallest: Dimension = 64
    largest: Dimension = 1024
    grid: Annotated[Positive, Field(ge=2, le=100)] = 6
    test: Annotated[Positive, Field(le=MAX_SHAPES)] = 100
    plane_grid: Annotated[Positive, Field(ge=2, le=1000)] = 5
    plane_test: Annotated[Count, Field(le=MAX_SHAPES)] = 20

    def _sample(self, dimensions: int, steps: int, count: int, seed: str) -> dict[str, list[tuple[int, ...]]]:
        """A grid to train on, in random order so that drift follows no dimension, and other points to test."""
        rng, span = random.Random(seed), self.largest - self.smallest
        sizes = sorted({self.smallest + round(span * step / (steps - 1)) for step in range(steps)})
        grid = list(itertools.product(sizes, repeat=dimensions))
        draws = (tuple(rng.randint(self.smallest, self.largest) for _ in range(dimensions)) for _ in range(50 * count))
        test = distinct(draws, count, set(grid))
        random.Random(seed).shuffle(grid)
        return {"train": grid, "test": test}

    def cube(self, seed: int) -> dict[str, list[Shape]]:
        points = self._sample(3, self.grid, self.test, f"{seed}")
        return {split: [(m, k, n) for m, k, n in in_split] for split, in_split in points.items()}

    def plane(self, free: str, seed: int) -> dict[str, list[Shape]]:
        points = self._sample(2, self.plane_grid, self.plane_test, f"{seed} {free}")
        return {split: [on_plane(free, *point) for point in in_split] for split, in_split in points.items()}


def on_plane(free: str, along: int, across: int) -> Shape:
    m, k, n = (along if name == free else across for name in "mkn")
    return m, k, n


def distinct(draws: Iterable[tuple[int, ...]], count: int, taken: set[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The first `count` different draws that are not `taken`."""
    found: dict[tuple[int, ...], None] = {}
    for draw in draws:
        if len(found) < count and draw not in taken:
            found[draw] = None
        if len(found) == count:
            break
    if len(found) < count:
        raise PerfcastError(f"gemm: the range of sizes is too narrow for {count} different shapes")
    return list(found)
