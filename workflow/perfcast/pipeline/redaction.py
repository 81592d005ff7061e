"""The config as it may be shown to others: without environment values or this machine's folders."""

import re
from typing import Any

from perfcast.pipeline.config import Config

_FOLDERS = re.compile(r"""(?:(?<=^)|(?<=[\s=:,;'"<>(@])|(?<=^-[A-Za-z]))~?/(?:[^/:=,;'"]*/)*""")


def redacted(value: Any, key: str = "") -> Any:
    if key == "env" and isinstance(value, dict):
        return dict.fromkeys(value, "...")
    if isinstance(value, dict):
        return {name: redacted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [redacted(item) for item in value]
    if key == "cwd" and str(value).startswith("/"):
        return "..."
    return _FOLDERS.sub(".../", value) if isinstance(value, str) and key not in ("name", "group") else value


def shareable(config: Config) -> dict[str, Any]:
    return redacted(config.model_dump(mode="json", exclude={"measure"}))
