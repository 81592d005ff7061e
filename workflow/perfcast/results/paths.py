"""Where each file lies in a results folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

_PORTFOLIO = "portfolio-"


def is_shard(path: Path) -> bool:
    return path.parent.name == "shards"


def machine_folder(shards: Path) -> Path:
    """The folder around a folder of shards in which every measurement is from one type of machine."""
    owner = shards.parent
    return owner.parent if owner.name.startswith(_PORTFOLIO) and owner.parent.parent.name == "gemm" else owner


@dataclass(frozen=True)
class TimingResults:
    """One machine's part of a selection study."""

    root: Path

    @property
    def shards(self) -> Path:
        return self.root / "shards"

    def shard(self, name: str) -> Path:
        return self.shards / f"{name}.parquet"

    def table(self, name: str) -> Path:
        return self.root / f"{name}.parquet"

    @property
    def selector(self) -> Path:
        return self.root / "selector"


class GemmResults(TimingResults):
    @property
    def paper(self) -> Path:
        return self.root / "paper"

    def portfolio(self, precision: str) -> TimingResults:
        return TimingResults(self.root / f"{_PORTFOLIO}{precision}")

    @property
    def decision(self) -> Path:
        return self.root / "decision.json"

    @property
    def library(self) -> dict[str, Path]:
        names = {"library": "libperfcast_gemm.so", "header": "perfcast_gemm.h", "pkg_config": "perfcast_gemm.pc"}
        return {part: self.root / name for part, name in names.items()}

    @property
    def preloading(self) -> str:
        """The command that runs a program with the library, from the working folder."""
        library = self.library["library"]
        if " " not in str(library):  # which LD_PRELOAD would split at
            return f"LD_PRELOAD=$PWD/{library} PROGRAM"
        folders = f"$PWD/{self.root}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
        return f'LD_LIBRARY_PATH="{folders}" LD_PRELOAD={library.name} PROGRAM'


@dataclass(frozen=True)
class CacheResults:
    root: Path

    @property
    def shards(self) -> Path:
        return self.root / "shards"

    def shard(self, name: str) -> Path:
        return self.shards / f"{name}.parquet"

    def misses(self, workload: str) -> Path:
        return self.root / "misses" / f"{workload}.parquet"

    def model(self, name: str) -> Path:
        return self.root / "models" / name

    @property
    def scores(self) -> Path:
        return self.table("scores")

    def table(self, name: str) -> Path:
        return self.root / f"{name}.parquet"

    @property
    def forecaster(self) -> Path:
        return self.root / "forecaster"


@dataclass(frozen=True)
class Results:
    root: Path

    @classmethod
    def of_run(cls, run: str) -> Self:
        """As seen from the working folder."""
        return cls(Path("results", run))

    def gemm(self, machine: str) -> GemmResults:
        return GemmResults(self.root / "gemm" / machine)

    def study(self, name: str, machine: str) -> TimingResults:
        return TimingResults(self.root / "studies" / name / machine)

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
    def summary(self) -> Path:
        return self.root / "summary.txt"

    @property
    def ledger(self) -> Path:
        return self.root / "measurements.json"

    @property
    def user(self) -> Path:
        """For the outputs of the user's rules. The manifest leaves it out."""
        return self.root / "user"

    @property
    def marks(self) -> Path:
        return self.root / ".made"
