"""config.yaml, checked before any job starts."""

from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

from perfcast.cache.settings import CacheSettings
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.gemm.protocol import Precision, Protocol
from perfcast.gemm.shapes import PLANES, Shapes
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.settings import Count, FileName, Positive, Settings, Several
from perfcast.tracing.settings import Tracer
from perfcast.workloads.settings import Workload


class GemmStudy(Settings):
    machine: FileName = "local"
    precisions: Several[Precision] = ("float64",)
    shapes: Shapes = Field(default_factory=Shapes)
    timing: Protocol = Field(default_factory=Protocol)
    shard_shapes: Positive = 100
    svm: SvmSettings = Field(default_factory=SvmSettings)


class CacheStudy(CacheSettings):
    tracer: Tracer = "fast"
    workloads: Annotated[tuple[Workload, ...], Field(min_length=1)]
    series: SeriesSettings = Field(default_factory=SeriesSettings)
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)

    def caches(self) -> CacheSettings:
        return CacheSettings(**{key: getattr(self, key) for key in CacheSettings.model_fields})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        name, count = Counter(workload.name for workload in self.workloads).most_common(1)[0]
        if count > 1:
            raise ValueError(f"workloads: {count} are named {name}")
        line, size = self.series.line_bytes, self.series.cache_bytes
        if line not in self.line_bytes or size not in self.sizes(line):
            raise ValueError(f"series: no cache of {size} bytes with {line}-byte lines is simulated")
        return self


class Config(Settings):
    run: FileName = "default"
    seed: Annotated[Count, Field(lt=2**32)] = 0
    gemm: GemmStudy | None = None
    cache: CacheStudy | None = None

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if self.gemm is None and self.cache is None:
            raise ValueError("gemm and cache are both null, so there is nothing to run")
        if self.gemm:  # drawing the shapes raises if the range is too narrow for them
            self.gemm.shapes.cube(self.seed)
            self.gemm.shapes.plane(PLANES[0], self.seed)
        return self
