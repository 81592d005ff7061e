"""The config as it may be shown to others: without environment values or this machine's folders."""

import re
from typing import Any

from perfcast.command_study.settings import PLACEHOLDER
from perfcast.results.config import Config

# What starts a word, perhaps an option such as -I, and then the folders of an absolute path.
_FOLDERS = re.compile(r"""((?:^|[\s=:,;'"<>(@|&`])(?:-[A-Za-z]+)?)(~?/(?:[^/:=,;'"]*/)*)""")


def _elided(text: str) -> str:
    """A study's placeholders stay, so that the config is still valid."""
    return "..." + "".join(found[0] for found in PLACEHOLDER.finditer(text))


def redacted(value: Any, key: str = "") -> Any:
    if key == "env" and isinstance(value, dict) and all(isinstance(text, str) for text in value.values()):
        return {name: _elided(text) for name, text in value.items()}
    if isinstance(value, dict):
        return {name: redacted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [redacted(item) for item in value]
    if key == "cwd" and str(value).startswith("/"):
        return "..."
    if isinstance(value, str) and key not in ("name", "group"):
        return _FOLDERS.sub(lambda found: f"{found[1]}{_elided(found[2])}/", value)
    return value


def shareable(config: Config) -> dict[str, Any]:
    return redacted(config.model_dump(mode="json", exclude={"measure"}))
