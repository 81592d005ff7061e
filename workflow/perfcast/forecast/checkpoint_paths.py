"""Where checkpoints lie: hidden, and outside the folder that is being written, which an interruption removes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from perfcast.output.files import STAGING, clear_abandoned


def beside(output: Path) -> Path:
    """The checkpoint of a fit that writes the folder `output`."""
    return output.with_name(f".{output.name}.checkpoint")


@contextmanager
def for_fits(output: Path, names: Iterable[str]) -> Iterator[dict[str, Path]]:
    """A checkpoint for each of the fits that share the folder `output`. If the block succeeds, none is left."""
    target = output.resolve()
    home = target if target.is_dir() else target.parent
    checkpoints = {name: beside(home / f"{target.name}-{name}") for name in names}
    yield checkpoints
    for left_by_a_kill in checkpoints.values():
        left_by_a_kill.unlink(missing_ok=True)
        clear_abandoned(home.glob(f"{STAGING}*"), left_by_a_kill.name)
