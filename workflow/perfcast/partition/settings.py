"""The shared cache, and who shares it."""

import itertools
import math
import random
from typing import Annotated, Self

from pydantic import Field, model_validator

from perfcast.user_input.settings import Bytes, Positive, Settings

MAX_SPLITS = 3000  # the oracle's time grows with the square of the ways to split the cache
_DRAWN_MIXES, _DRAWN_SIZE = 12, 4


class SharedCache(Settings):
    cache_bytes: Bytes = 256 * 1024
    allocations: Annotated[Positive, Field(ge=2, le=64)] = 16

    def sizes(self) -> list[int]:
        return [self.cache_bytes // self.allocations * units for units in range(1, self.allocations + 1)]


class Partitioning(SharedCache):
    mixes: tuple[Annotated[tuple[str, ...], Field(min_length=2)], ...] | None = None

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        if self.cache_bytes % self.allocations:
            raise ValueError("allocations must divide cache_bytes")
        for size in {len(mix) for mix in self.mixes} if self.mixes else range(2, _DRAWN_SIZE + 1):
            if not 1 < math.comb(self.allocations - 1, size - 1) <= MAX_SPLITS:
                raise ValueError(
                    f"{self.allocations} allocations must split among {size} workloads in 2 to {MAX_SPLITS} ways"
                )
        return self

    def fixed_mixes(self, names: list[str], seed: int) -> list[tuple[str, ...]]:
        """Those listed, or ones drawn from the names alone, so before anything is measured."""
        if self.mixes:
            return list(self.mixes)
        rng, size = random.Random(seed), min(_DRAWN_SIZE, len(names))
        draws = (tuple(sorted(rng.sample(names, size))) for _ in range(20 * _DRAWN_MIXES))
        return list(itertools.islice(dict.fromkeys(draws), _DRAWN_MIXES))
