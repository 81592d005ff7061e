"""The files in the folder that `select` writes."""

from pathlib import Path

from perfcast.errors import PerfcastError

MODEL_FILES = {"forest": "forest.safetensors", "kernel_ridge": "kernel_ridge.safetensors", "pairwise": "pairwise"}
DISTILLED = "tree.json"
EXPORTS = ("pick.h", "pick.py")
_IN_MODEL = (
    "selector.json",
    DISTILLED,
    "forest.safetensors",
    "kernel_ridge.safetensors",
    "pairwise/[0-9]*-[0-9]*.libsvm",
)
PATTERNS = ("predictions.parquet", "metrics.json", *EXPORTS, *(f"model/{name}" for name in _IN_MODEL))


def model_folder(folder: str | Path) -> Path:
    """From the folder that `select` wrote, or the model folder in it."""
    folder = Path(folder) / "model" if (Path(folder) / "model").is_dir() else Path(folder)
    if not (folder / "selector.json").exists():
        raise PerfcastError(f"{folder} holds no selector: name the folder that select or the workflow wrote")
    return folder
