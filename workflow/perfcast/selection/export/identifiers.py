"""Names for a user's features and algorithms that are safe in source code."""

import re
import unicodedata
from collections.abc import Collection, Iterable


def identifier(text: str) -> str:
    """Its letters and digits, in lower case with single underscores between words. It may be empty, or a number."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))


def identifiers(names: Iterable[str], kind: str, reserved: Collection[str]) -> dict[str, str]:
    """A different one for each name. `kind` stands in front of what is no identifier by itself."""
    found, taken = {}, {*reserved}
    for name in names:
        stem = identifier(name)
        stem = stem if stem[:1].isalpha() and stem not in reserved else f"{kind}_{stem}".rstrip("_")
        found[name] = next(
            free for count in range(1, len(taken) + 2) if (free := stem + f"_{count}" * (count > 1)) not in taken
        )
        taken.add(found[name])
    return found
