"""manifest.json: how a results folder was made, and a digest of each of its files."""

import json
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError
from perfcast.layout import KERNELS, PACKAGE
from perfcast.output import write_json
from perfcast.pipeline import fingerprint
from perfcast.results import Results
from perfcast.tables import read_facts

FORMAT_VERSION = 1
_LIBRARIES = ("libsvm-official", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "snakemake", "torch")


def _digests(folder: Path) -> dict[str, str]:
    """Hidden entries are the workflow's own bookkeeping."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return {str(name): fingerprint.of_path(folder / name) for name in kept if folder / name != Results(folder).manifest}


def write(folder: Path, config: dict[str, Any], used: list[Path], version: str, output: Path) -> None:
    """`used` are the outputs of this config's jobs. Other files are left from earlier configs."""
    files, current = _digests(folder), set(used)
    measurements = {str(path.relative_to(folder)): read_facts(path) for path in used if path.parent.name == "shards"}
    code = [*sorted(PACKAGE.rglob("*.py")), KERNELS]
    manifest = {
        "format_version": FORMAT_VERSION,
        "config": config,
        "seed": config["seed"],
        "code": {"perfcast": version, "digest": fingerprint.of_value([*map(fingerprint.of_path, code)])},
        "versions": {"python": platform.python_version(), **{name: metadata.version(name) for name in _LIBRARIES}},
        "machines": [*{json.dumps(facts["machine"]): facts["machine"] for facts in measurements.values()}.values()],
        "measurements": measurements,
        "files": files,
        "from_earlier_configs": [
            name for name in files if current.isdisjoint([folder / name, *(folder / name).parents])
        ],
    }
    write_json(output, manifest)


def read(folder: Path) -> dict[str, Any]:
    path = Results(folder).manifest
    try:
        manifest = json.loads(path.read_text())
        if manifest["format_version"] > FORMAT_VERSION:
            raise PerfcastError(
                f"{path} has format version {manifest['format_version']}, and this perfcast reads up to"
                f" {FORMAT_VERSION}: upgrade perfcast"
            )
        manifest["files"].items()
    except FileNotFoundError:
        raise PerfcastError(f"{folder} has no {path.name}: name a finished run, such as results/default") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise PerfcastError(f"{path} is damaged: get the folder again") from None
    return manifest


def verify(folder: str | Path) -> int:
    """Check a results folder against its manifest. Returns the number of files, or raises naming each fault."""
    listed = read(Path(folder))["files"]
    fingerprint.of_path.cache_clear()
    found = _digests(Path(folder))
    faults = [
        f"{'missing' if name not in found else 'changed' if name in listed else 'not in the manifest'}: {name}"
        for name in sorted(listed | found)
        if listed.get(name) != found.get(name)
    ]
    if faults:
        raise PerfcastError("\n  ".join([f"{folder} differs from its manifest", *faults]))
    return len(listed)
