"""Make a folder in which plain `snakemake` runs a study."""

import shutil
from pathlib import Path

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT
from perfcast.output import whole_folder


def init(folder: str | Path) -> None:
    folder, names = Path(folder), ("Snakefile", "config.yaml", "profiles")
    if taken := [name for name in names if (folder / name).exists()]:
        raise PerfcastError(f"{folder} already has {', '.join(taken)}: name a new folder")
    with whole_folder(folder) as staged:
        shutil.copyfile(ROOT / "Snakefile", staged / "Snakefile")
        shutil.copyfile(ROOT / "config.yaml", staged / "config.yaml")
        shutil.copytree(ROOT / "profiles", staged / "profiles")
