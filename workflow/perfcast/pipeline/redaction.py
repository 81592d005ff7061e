"""The config as it may be shown to others: without environment values or this machine's folders."""

import re
from typing import Any

from perfcast.pipeline.config import Config

_FOLDERS = re.compile(r"""(?:(?<=^)|(?<=[\s=:,;'"<>(@])|(?<=^-[A-Za-z]))~?/(?:[^/:=,;'"]*/)*""")


def _without_folders(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return _FOLDERS.sub(".../", value) if isinstance(value, str) else value


def shareable(config: Config) -> dict[str, Any]:
    values = config.model_dump(mode="json")
    for workload in values["cache"]["workloads"] if config.cache else []:
        workload.update({key: _without_folders(workload[key]) for key in ("command", "stdin", "depends_on", "writes")})
        workload["cwd"] = "..." if str(workload["cwd"]).startswith("/") else workload["cwd"]
        workload["env"] = dict.fromkeys(workload["env"], "...")
    return values
