"""Where each file lies in a results folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class GemmResults:
    root: Path

    def shard(self, name: str) -> Path:
        return self.root / "shards" / f"{name}.parquet"

    def table(self, name: str) -> Path:
        return self.root / f"{name}.parquet"

    @property
    def paper(self) -> Path:
        return self.root / "paper"


@dataclass(frozen=True)
class CacheResults:
    root: Path

    def shard(self, name: str) -> Path:
        return self.root / "shards" / f"{name}.parquet"

    def misses(self, workload: str) -> Path:
        return self.root / "misses" / f"{workload}.parquet"

    def model(self, name: str) -> Path:
        return self.root / "models" / name

    @property
    def scores(self) -> Path:
        return self.root / "scores.parquet"


@dataclass(frozen=True)
class Results:
    root: Path

    def gemm(self, machine: str) -> GemmResults:
        return GemmResults(self.root / "gemm" / machine)

    @property
    def cache(self) -> CacheResults:
        return CacheResults(self.root / "cache")

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def manifest(self) -> Path:
        return self.root / "manifest.json"

    @property
    def recipes(self) -> Path:
        return self.root / ".recipes"
