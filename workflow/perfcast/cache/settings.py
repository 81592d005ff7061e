"""Which caches are simulated, over which instructions."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from perfcast.user_input.settings import Bytes, Count, Positive, Settings, Several

STREAMS = ("instr", "data", "both")
_LARGEST_DEFAULT = 2**30
_SMALLEST_DEFAULT = 2**12
_FEWEST_DEFAULT_LINES = 8
# A stack numbers its visits with 32 bits, and needs four numbers for each line that it tracks.
MAX_LINES = 2**29


class CacheSettings(Settings):
    window: Positive = 1_000_000
    line_bytes: Several[Bytes] = (64, 4096)
    cache_bytes: Several[Bytes] | None = None
    more_cache_bytes: tuple[Bytes, ...] = ()  # added for each line size that divides them
    ways: Count = 0
    skip_instructions: Count = 0
    max_instructions: Positive | None = None
    max_lines: Annotated[Positive, Field(le=MAX_LINES)] = MAX_LINES

    def sizes(self, line_bytes: int) -> list[int]:
        """The cache sizes in bytes for this line size, rising."""
        usual = [size for size in self._doubling(line_bytes) if size >= _SMALLEST_DEFAULT]
        return sorted(
            {*(self.cache_bytes or usual), *(size for size in self.more_cache_bytes if size % line_bytes == 0)}
        )

    def sizes_down_to(self, cache_bytes: int, line_bytes: int) -> list[int]:
        """What the default sizes lack to reach down to this one. They leave out the smallest only as those are slow."""
        small = [size for size in self._doubling(line_bytes) if cache_bytes <= size < _SMALLEST_DEFAULT]
        return small if cache_bytes in small and not self.cache_bytes else []

    def _doubling(self, line_bytes: int) -> list[int]:
        sizes = ((line_bytes * max(self.ways, 1)) << shift for shift in range(31))
        return [size for size in sizes if _FEWEST_DEFAULT_LINES * line_bytes <= size <= _LARGEST_DEFAULT]

    def columns(self) -> list[tuple[str, int, int]]:
        """Each cache's stream, line size and size."""
        return [(stream, line, size) for line in self.line_bytes for stream in STREAMS for size in self.sizes(line)]

    def safe_lines(self) -> int:
        """No cache evicts a line while this many others are touched."""
        return (self.ways or min(self.sizes(line)[0] // line for line in self.line_bytes)) - 1

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for line in self.line_bytes:
            if line.bit_count() != 1:
                raise ValueError(f"line_bytes: {line} is not a power of two")
            if not self.sizes(line):
                raise ValueError(f"no default cache size holds lines of {line} bytes: set cache_bytes")
            for size in self.sizes(line):
                self._check_geometry(size, line)
        return self

    def _check_geometry(self, size: int, line: int) -> None:
        cache, fix = f"a cache of {size} bytes", "change cache_bytes, line_bytes"
        if size % line:
            raise ValueError(f"{cache} is not a whole number of {line}-byte lines: {fix}")
        if not self.ways:
            return
        sets, rest = divmod(size // line, self.ways)
        if rest or sets.bit_count() != 1:
            raise ValueError(
                f"{cache} with {line}-byte lines and {self.ways} ways has {size / line / self.ways:g} sets,"
                f" not a power of two: {fix} or ways"
            )
        if size // line > MAX_LINES:
            raise ValueError(f"{cache} has more than {MAX_LINES:,} lines of {line} bytes: {fix}")
