"""Where the files that ship with perfcast lie, and where it keeps what it builds. Users' Snakefiles import ROOT."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]
KERNELS = ROOT / "kernels"


def build_folder() -> Path:
    """Where compiled code is kept. All of it can be deleted."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfcast"
