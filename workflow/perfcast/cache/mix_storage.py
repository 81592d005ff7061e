"""How a miss table holds its mix of code: as a Parquet file of its own, between the table's rows and its footer.

A reader finds rows by the offsets in the footer, so it never looks there. Metadata would be parsed by every reader.
"""

import json
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from perfcast.output.arrow import integers

FACT = "code_mix_bytes"
Name = tuple[str, str]  # object and function
_NAMES_KEY = b"names"
_MAGIC = b"PAR1"
_TAIL_BYTES = 8  # a Parquet file ends with its footer's length and the magic
_SCHEMA = pa.schema({"process": pa.int32(), "window": pa.int64(), "code": pa.int32(), "hits": pa.int32()})


class Samples(NamedTuple):
    """How many of a window's samples fell in some code, which is a place in the process's list of names."""

    window: np.ndarray
    code: np.ndarray
    hits: np.ndarray


def _footer_start(file: IO[bytes]) -> int:
    tail = file.seek(-_TAIL_BYTES, os.SEEK_END)
    return tail - int.from_bytes(file.read(4), "little")


class MixWriter:
    """Takes samples from any thread, and keeps them on disk until the table is whole."""

    def __init__(self, folder: Path) -> None:
        self._spool = TemporaryFile(dir=folder)  # noqa: SIM115
        self._file: pq.ParquetWriter | None = None
        self._names: dict[int, list[Name]] = {}
        self._lock = threading.Lock()

    def add(self, process: int, samples: Samples, names: list[Name]) -> None:
        """`names` are all of the process's so far."""
        columns = np.full(len(samples.window), process), *samples
        arrays = [
            integers(column.astype(f"int{field.type.bit_width}"))
            for column, field in zip(columns, _SCHEMA, strict=True)
        ]
        with self._lock:
            self._file = self._file or pq.ParquetWriter(
                self._spool,
                _SCHEMA,
                compression="zstd",
                store_schema=False,
                use_dictionary=False,
                column_encoding=dict.fromkeys(("process", "window"), "DELTA_BINARY_PACKED")
                | dict.fromkeys(("code", "hits"), "BYTE_STREAM_SPLIT"),
                write_statistics=["process"],
                write_page_checksum=True,
            )
            self._file.write_batch(pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA))
            self._names[process] = names

    def finish(self) -> int:
        """Returns its size in bytes, which is 0 if nothing was sampled."""
        if self._file:
            self._file.add_key_value_metadata({_NAMES_KEY: json.dumps(self._names, sort_keys=True)})
            self._file.close()
        return self._spool.tell()

    def insert_into(self, table: Path) -> None:
        with table.open("r+b") as file:
            start = file.seek(_footer_start(file))
            footer = file.read()
            file.seek(start)
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, file)
            file.write(footer)

    def abandon(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
            self._file.is_open = False
        with suppress(OSError):
            self._spool.close()


def read_samples(table: Path, facts: dict[str, Any], process: int) -> tuple[Samples, list[Name]] | None:
    """By window. A table that another program has saved again may have kept its facts, but has lost its mix."""
    with table.open("rb") as file:
        length, end = facts.get(FACT, 0), _footer_start(file)
        if not 0 < length < end:
            return None
        file.seek(end - length)
        stored = file.read(length)
    if not stored.endswith(_MAGIC):
        return None
    names = json.loads(pq.read_metadata(pa.BufferReader(stored)).metadata[_NAMES_KEY]).get(str(process), [])
    rows = pq.read_table(
        pa.BufferReader(stored),
        columns=list(Samples._fields),
        filters=[("process", "==", process)],
        page_checksum_verification=True,
    )
    return Samples(*(column.to_numpy() for column in rows.columns)), [(name[0], name[1]) for name in names]
