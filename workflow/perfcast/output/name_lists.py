"""Names in a sentence, of which a user's table may have thousands."""

from collections.abc import Iterable

_MOST_NAMES = 12


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
