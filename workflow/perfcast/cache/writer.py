"""Write a miss table as its windows arrive."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from perfcast import __version__
from perfcast.cache.mix_storage import FACT, MixWriter
from perfcast.cache.settings import STREAMS, CacheSettings
from perfcast.errors import PerfcastError
from perfcast.output.arrow import integers, labels
from perfcast.output.files import whole_file
from perfcast.tables import FACTS_KEY

_ROWS_PER_GROUP = 2**17
_COLUMNS = (
    *("process", "window", "instructions", "stream", "line_bytes", "cache_bytes", "ways"),
    *("accesses", "misses", "working_set_bytes"),
)


class Windows(NamedTuple):
    """Counts for consecutive windows. Columns follow `CacheSettings.columns`."""

    first: int
    instructions: np.ndarray
    data_accesses: np.ndarray
    misses: np.ndarray
    working_set_lines: np.ndarray
    cold_misses: np.ndarray  # accesses that touch a line for the first time, and so miss in any cache


class MissWriter:
    """Takes windows from any thread."""

    def __init__(self, path: Path, settings: CacheSettings) -> None:
        self.rows, self.mix, self._path = 0, MixWriter(path.parent), path
        self._ways = settings.ways
        streams, self._line_bytes, self._cache_bytes = map(np.array, zip(*settings.columns(), strict=True))
        self._streams = np.array([STREAMS.index(stream) for stream in streams])
        self._pending: list[np.ndarray] = []
        self._written = 0
        self._lock = threading.Lock()
        types = {"stream": pa.dictionary(pa.int64(), pa.string())}
        self._schema = pa.schema([(name, types.get(name, pa.int64())) for name in _COLUMNS])
        self._file = pq.ParquetWriter(path, self._schema, compression="zstd", store_schema=False)

    def add(self, process: int, windows: Windows) -> None:
        instructions, data = windows.instructions[:, None], windows.data_accesses[:, None]
        values = np.broadcast_arrays(
            process,
            windows.first + np.arange(len(instructions))[:, None],
            instructions,
            self._streams,
            self._line_bytes,
            self._cache_bytes,
            self._ways,
            np.hstack([instructions, data, instructions + data])[:, self._streams],
            windows.misses,
            windows.working_set_lines * self._line_bytes,
        )
        with self._lock:
            self._pending.append(np.array(values, np.int64).reshape(len(_COLUMNS), -1))
            self.rows += windows.misses.size
            if self.rows - self._written >= _ROWS_PER_GROUP:
                self._flush()

    def _flush(self) -> None:
        values = zip(_COLUMNS, np.hstack(self._pending), strict=True)
        arrays = [labels(column, STREAMS) if name == "stream" else integers(column) for name, column in values]
        self._file.write_batch(pa.RecordBatch.from_arrays(arrays, schema=self._schema))
        self._pending, self._written = [], self.rows

    def close(self, facts: dict[str, Any]) -> None:
        if self._pending:
            self._flush()
        if mix_bytes := self.mix.finish():
            facts[FACT] = mix_bytes
        self._file.add_key_value_metadata({FACTS_KEY: json.dumps(facts)})
        self._file.close()
        self.mix.insert_into(self._path)

    def abandon(self) -> None:
        """Let go of the file. After a failed write, pyarrow would otherwise try again when it is collected."""
        with suppress(OSError):
            self._file.close()
        self._file.is_open = False
        self.mix.abandon()


def _refuse_other_file(path: Path) -> None:
    """A table that another program has saved again has lost perfcast's facts, or has gained others beside them."""
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(pa.ArrowException, OSError):
        stored = pq.read_metadata(path)
        if set(stored.metadata or ()) == {FACTS_KEY} and tuple(stored.schema.names) == _COLUMNS:
            return
    raise PerfcastError(f"{path} is not a miss table as perfcast wrote it, and would be replaced: name another file")


@contextmanager
def miss_table(path: Path, settings: CacheSettings, facts: dict[str, Any]) -> Iterator[MissWriter]:
    """A writer whose table appears at `path` only if the block succeeds, with `facts` as they then stand.

    It replaces only an earlier miss table or an empty file.
    """
    facts.update(perfcast=__version__, settings=settings.model_dump())
    _refuse_other_file(path)
    with whole_file(path.resolve() if path.is_symlink() else path) as staged:
        writer = MissWriter(staged, settings)
        try:
            yield writer
            if not writer.rows and settings.skip_instructions:
                raise PerfcastError(
                    f"the trace ends within the {settings.skip_instructions:,} instructions to skip: skip fewer"
                )
            if not writer.rows:
                raise PerfcastError("the trace holds no memory access")
            writer.close(facts)
            _refuse_other_file(path)  # the traced program may have written it
        finally:
            writer.abandon()
