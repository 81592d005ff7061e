"""manifest.json: how a results folder was made, and a digest of each of its files."""

import json
import platform
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from perfcast import __version__
from perfcast.errors import PerfcastError
from perfcast.layout import KERNELS, PACKAGE
from perfcast.output.files import STAGING, clear_abandoned, sha256, write_json
from perfcast.output.folders import replaceable
from perfcast.pipeline import fingerprint
from perfcast.progress import Progress
from perfcast.results import Results, is_shard

FORMAT_VERSION = 2


def _files(folder: Path) -> list[str]:
    """Hidden entries are the workflow's own bookkeeping."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return [str(name) for name in shown if folder / name != Results(folder).manifest]


def _digests(folder: Path, names: list[str], digest: Callable[[Path], str]) -> dict[str, str]:
    found = {}
    with Progress() as progress:
        for name in names:
            found[name] = digest(folder / name)
            progress.show(f"{len(found):,} of {len(names):,} files read")
    return found


def versions() -> dict[str, str]:
    tools = {"perfcast": __version__, "python": platform.python_version(), "snakemake": metadata.version("snakemake")}
    return tools | fingerprint.library_versions()


def write(folder: Path, config: dict[str, Any], versions: dict[str, str], used: list[Path], output: Path) -> None:
    """`used` are the outputs of this config's jobs. Other files are left from earlier configs, or are the user's."""
    from perfcast.tables import read_facts  # pyarrow, which planning and verifying do without

    clear_abandoned(folder.rglob(f"{STAGING}*"))
    files, current = _digests(folder, _files(folder), fingerprint.of_path), {*used, Results(folder).ledger}
    current.update(file for path in used if path.is_dir() for file in replaceable(path))
    measurements = {str(path.relative_to(folder)): read_facts(path) for path in used if is_shard(path)}
    code = [*sorted(PACKAGE.rglob("*.py")), KERNELS]
    manifest = {
        "format_version": FORMAT_VERSION,
        "config": config,
        "seed": config["seed"],
        "code": {"perfcast": versions["perfcast"], "digest": fingerprint.of_value([*map(fingerprint.of_path, code)])},
        "versions": versions,
        "machines": [*{json.dumps(facts["machine"]): facts["machine"] for facts in measurements.values()}.values()],
        "measurements": measurements,
        "files": files,
        "from_earlier_configs": [name for name in files if folder / name not in current],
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
        raise PerfcastError(
            f"{path} is damaged: get the folder again or, if the run is yours, delete that file"
        ) from None
    return manifest


def made_by_perfcast(folder: Path) -> dict[Path, str]:
    """The digests of the files that the manifest's config made."""
    manifest = read(folder)
    others = {*manifest["from_earlier_configs"]}
    return {folder / name: digest for name, digest in manifest["files"].items() if name not in others}


def left_over(folder: Path) -> list[str]:
    """Files other than measurements that the present config doesn't make. They are kept, lest it ask for them again."""
    return [name for name in read(folder)["from_earlier_configs"] if not is_shard(Path(name))]


def verify(folder: str | Path, only: Callable[[Path], bool] | None = None) -> int:
    """Check a results folder against its manifest. Returns the number of files, or raises naming each fault.

    With `only`, just the manifest's files that it accepts are read, and any others may be there or not.
    """
    listed, names = read(Path(folder))["files"], _files(Path(folder))
    if only:
        listed = {name: digest for name, digest in listed.items() if only(Path(name))}
        names = [name for name in names if name in listed]
    found = _digests(Path(folder), names, sha256)
    faults = [
        f"{'missing' if name not in found else 'changed' if name in listed else 'not in the manifest'}: {name}"
        for name in sorted(listed | found)
        if listed.get(name) != found.get(name)
    ]
    if faults:
        raise PerfcastError("\n  ".join([f"{folder} differs from its manifest", *faults]))
    return len(listed)
