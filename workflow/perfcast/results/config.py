"""config.yaml, checked before any job starts."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from perfcast.cache.settings import CacheSettings
from perfcast.command_study.settings import CommandStudy
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.gemm.portfolio import Portfolio
from perfcast.gemm.protocol import Precision, Protocol
from perfcast.gemm.shapes import Shapes
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.measuring.settings import Placement
from perfcast.partition.settings import Partitioning
from perfcast.tracing.settings import Tracer
from perfcast.user_input.settings import Count, FolderName, Positive, Settings, Several
from perfcast.workloads.settings import Workload

Measure = Literal["auto", "never", "here"]


def _check_names(key: str, items: Sequence[Workload | CommandStudy]) -> None:
    for name, count in Counter(item.name for item in items).items():
        if count > 1:
            raise ValueError(f"{key}: {count} are named {name}")


class Machine(Placement):
    """A type of machine. On a cluster, its nodes are those with this constraint, or in this partition."""

    constraint: Annotated[str, Field(min_length=1)] | None = None
    partition: Annotated[str, Field(min_length=1)] | None = None


class GemmStudy(Settings):
    machine: Several[FolderName] | None = None
    precisions: Several[Precision] = ("float64",)
    shapes: Shapes = Field(default_factory=Shapes)
    timing: Protocol = Field(default_factory=Protocol)
    shard_shapes: Positive = 100
    svm: SvmSettings = Field(default_factory=SvmSettings)
    portfolio: Portfolio | None = None


class CacheStudy(CacheSettings):
    tracer: Tracer = "fast"
    workloads: Annotated[tuple[Workload, ...], Field(min_length=1)]
    series: SeriesSettings = Field(default_factory=SeriesSettings)
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    mixer_variants: tuple[Literal["all_series", "unseen", "rounded"], ...] = ()
    seeds: Annotated[Positive, Field(le=100)] = 1
    score_other_series: bool = False
    partition: Partitioning | None = None

    @field_validator("partition")
    @classmethod
    def _takes_two(cls, partition: Partitioning | None, checked: ValidationInfo) -> Partitioning | None:
        return partition if len(checked.data.get("workloads", ())) > 1 else None

    def sizes_for_series(self) -> list[int]:
        """The sizes to add to the traces, if the series' cache is smaller than the default ones."""
        line, size = self.series.line_bytes, self.series.cache_bytes
        return [] if size in self.sizes(line) else self.sizes_down_to(size, line)

    def _traces_series_size(self, line_bytes: int) -> bool:
        size = self.series.cache_bytes
        return size in self.sizes(line_bytes) or (size in self.sizes_for_series() and size % line_bytes == 0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_names("workloads", self.workloads)
        line, size = self.series.line_bytes, self.series.cache_bytes
        if line not in self.line_bytes or not self._traces_series_size(line):
            raise ValueError(
                f"series: no cache of {size} bytes with {line}-byte lines is simulated: change the series, or add its"
                " cache to line_bytes and more_cache_bytes"
            )
        if (self.partition or self.mixer_variants) and "mixer" not in self.forecast.models:
            raise ValueError("partition and mixer_variants need the mixer: add it to forecast.models, or unset them")
        if not all(map(self._traces_series_size, self.line_bytes)):
            if "all_series" in self.mixer_variants:
                raise ValueError(f"mixer_variants: all_series needs a cache of {size} bytes at every line size")
            if self.score_other_series:
                raise ValueError(f"score_other_series needs a cache of {size} bytes at every line size")
        if "unseen" in self.mixer_variants and len({workload.program_name for workload in self.workloads}) < 2:
            raise ValueError("mixer_variants: unseen needs workloads of two programs")
        if self.partition:
            self._check_partition(self.partition)
        return self

    def _check_partition(self, partition: Partitioning) -> None:
        if self.ways or partition.sizes()[0] % self.series.line_bytes:
            raise ValueError(
                "partition: allocations must be whole lines of a fully associative cache, or it must be null"
            )
        names = {workload.name for workload in self.workloads}
        if unknown := {name for mix in partition.mixes or () for name in mix} - names:
            raise ValueError(f"partition.mixes: there is no workload named {min(unknown)}")


class Config(Settings):
    run: FolderName = "default"
    measure: Measure = "auto"
    machines: dict[FolderName, Machine | None] = Field(default_factory=dict)
    seed: Annotated[Count, Field(lt=2**32)] = 0
    gemm: GemmStudy | None = None
    cache: CacheStudy | None = None
    studies: tuple[CommandStudy, ...] = ()
    user: Any = Field(None, exclude=True)  # for the user's rules. It is neither checked nor shared.

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.gemm or self.cache or self.studies):
            raise ValueError("gemm and cache are null and there are no studies, so there is nothing to run")
        _check_names("studies", self.studies)
        for study in filter(None, [self.gemm, *self.studies]):
            if self.machines and (unknown := {*self.machines_of(study)} - {*self.machines}):
                raise ValueError(f"machine: {min(unknown)} is not under machines")
        return self

    def machines_of(self, study: GemmStudy | CommandStudy) -> dict[str, Machine]:
        """Those that it names, or else all."""
        return {name: self.machines.get(name) or Machine() for name in study.machine or self.machines or ["local"]}
