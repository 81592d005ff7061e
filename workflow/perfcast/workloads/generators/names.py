"""Made-up words, for identifiers and prose."""

import itertools
import random

_SYLLABLES = ["".join(letters) for letters in itertools.product("bdfgklmnprstvz", "aeiou")]


def words(rng: random.Random, count: int) -> list[str]:
    """Different ones, of three or four syllables. None is a keyword of Java or ANTLR."""
    found: dict[str, None] = {}
    while len(found) < count:
        found["".join(rng.choices(_SYLLABLES, k=rng.randint(3, 4)))] = None
    return list(found)


def sentence(rng: random.Random, vocabulary: list[str]) -> str:
    """As in real prose, the vocabulary's first words are much commoner than its last."""
    chosen = (vocabulary[int(len(vocabulary) * rng.random() ** 3)] for _ in range(rng.randint(4, 16)))
    return " ".join(chosen).capitalize() + "."
