"""Parquet tables that carry facts about how they were made."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
lazy import pandas as pd

from perfcast.output.files import whole_file

FACTS_KEY = b"perfcast"


def write_table(path: Path, frame: pd.DataFrame, facts: dict[str, Any] | None = None) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with whole_file(path) as staged:
        pq.write_table(table.replace_schema_metadata({FACTS_KEY: json.dumps(facts or {})}), staged, compression="zstd")


def read_facts(path: str | Path) -> dict[str, Any]:
    """What perfcast stored with a table: its settings, the machine, the processes traced. Empty for others' tables."""
    return json.loads((pq.read_metadata(path).metadata or {}).get(FACTS_KEY, "{}"))
