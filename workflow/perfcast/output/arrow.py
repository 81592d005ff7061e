"""Arrow arrays made without `pyarrow.array`, which imports pandas and so would add a third to a short trace."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

# Arrow's default allocator takes longer to set up its memory than small files take to write.
QUICK_MEMORY = pa.system_memory_pool()


def integers(values: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def _utf8(name: str) -> bytes:
    """A byte that is not UTF-8, as a path may have, is spelt out as \\xff."""
    if name.isascii():
        return name.encode()
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace").encode()


def labels(codes: np.ndarray, names: Sequence[str]) -> pa.Array:
    """The column whose rows are `names[code]`."""
    encoded = [*map(_utf8, names)]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    strings = pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
    return pa.DictionaryArray.from_arrays(integers(codes), strings)
