"""Make a folder in which plain `snakemake` runs a study."""

import os
import shutil
from pathlib import Path

import yaml

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT
from perfcast.output.files import staging
from perfcast.results import manifest
from perfcast.results.config import Config
from perfcast.results.paths import is_shard

_RECEIVED = "# The config of a finished run. Change a model's settings, and snakemake rebuilds from its measurements.\n"


def _not_results(folder: str, names: list[str]) -> list[str]:
    """Without its marks, all that is derived is made again here. A link could lead to any of this user's files."""
    return [name for name in names if name.startswith(".") or Path(folder, name).is_symlink()]


def init(folder: str | Path, results: str | Path | None = None) -> None:
    """With `results`, the study starts from a copy of that finished run, and measures nothing."""
    folder, names = (
        Path(folder),
        ["Snakefile", "config.yaml", "examples", "profiles", "slurm", *["results"] * bool(results)],
    )
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise PerfcastError(f"{folder} already has {', '.join(taken)}: name a new folder")
    if results and folder.resolve().is_relative_to(Path(results).resolve()):
        raise PerfcastError(f"{folder} is inside {results}: name a folder outside it")
    if folder.exists() and not folder.is_dir():
        raise PerfcastError(f"{folder} is not a folder: name a new one")
    target = folder.resolve()
    with staging(target if target.exists() else target.parent, target) as staged:
        staged.mkdir()
        shutil.copyfile(ROOT / "Snakefile", staged / "Snakefile")
        shutil.copyfile(ROOT / "config.yaml", staged / "config.yaml")
        for name in ("examples", "profiles"):
            shutil.copytree(ROOT / name, staged / name, ignore=shutil.ignore_patterns("__pycache__"))
        (staged / "slurm").symlink_to("profiles/slurm")
        if results:
            manifest.check_files(Path(results), is_shard)
            config = manifest.read(Path(results))["config"] | {"measure": "never"}
            shutil.copytree(results, staged / "results" / Config.parse(config).run, ignore=_not_results)
            text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
            (staged / "config.yaml").write_text(_RECEIVED + text, "utf-8")
        # These files are the user's from now on, so no record lists them.
        for name in names if target.exists() else [""]:
            (staged / name).rename(target / name)
