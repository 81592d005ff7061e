"""Write a run's manifest, and verify a folder against it."""

import json
from pathlib import Path
from typing import Any

from perfcast.layout import KERNELS, PACKAGE
from perfcast.output.files import STAGING, clear_abandoned, write_json
from perfcast.output.folders import replaceable
from perfcast.pipeline import fingerprint
from perfcast.results.manifest import FORMAT_VERSION, check_files, digests, shown_files
from perfcast.results.paths import Results, is_shard
lazy from perfcast.tables import read_facts  # pyarrow, which planning and verifying do without


def write(
    folder: Path,
    config: dict[str, Any],
    versions: dict[str, str],
    unchecked: dict[str, str],
    used: list[Path],
    output: Path,
) -> None:
    """`used` are the outputs of this config's jobs. Other files are left from earlier configs, or are the user's."""
    clear_abandoned(folder.rglob(f"{STAGING}*"))
    names = [name for name in shown_files(folder) if not (folder / name).is_relative_to(Results(folder).user)]
    files, current = digests(folder, names, fingerprint.of_path), {*used, Results(folder).ledger}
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
        "unchecked_measurements": unchecked,
        "files": files,
        "from_earlier_configs": [name for name in files if folder / name not in current],
    }
    write_json(output, manifest)


def verify(folder: str | Path) -> int:
    """Check every file of a results folder. Returns their number, or raises naming each fault."""
    return check_files(Path(folder))
