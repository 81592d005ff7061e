"""Files that have no path and live in memory."""

import ctypes
import os

# Portable builds of Python, such as uv's, have no os.memfd_create.
_memfd_create = ctypes.CDLL(None, use_errno=True).memfd_create
_CLOSE_ON_EXEC = 1


def memory_file(name: str) -> int:
    """Its descriptor, which no other program inherits."""
    if (descriptor := _memfd_create(name.encode(), _CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
