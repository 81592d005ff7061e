"""Write a saved selector as one C header or Python module."""

import hashlib
import os
import re
from pathlib import Path

from perfcast.errors import PerfcastError
from perfcast.output.files import whole_file
from perfcast.selection.distilled import Distilled
from perfcast.selection.export import c_header, python_module
from perfcast.selection.file_names import DISTILLED, model_folder
lazy from perfcast.selection.selector_tree import distil_stored  # numba is slow to import

LANGUAGES = {".h": c_header.source, ".hpp": c_header.source, ".py": python_module.source}
# An exported file carries a checksum of itself, so that one which its user has edited is never replaced.
_SIGNATURE = "Written by `perfcast export`, which replaces this file only while it is unedited. Checksum: "
_SIGNED = re.compile(b"(?m)^(.{2,3}" + re.escape(_SIGNATURE.encode()) + b")([0-9a-f]*)$")
_MOST_BYTES = 2**24


def _signed(text: bytes) -> bytes:
    checksum = hashlib.sha256(_SIGNED.sub(rb"\1", text)).hexdigest()[:12].encode()
    return _SIGNED.sub(lambda found: found[1] + checksum, text)


def _is_replaceable(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MOST_BYTES:
        return False
    text = path.read_bytes().replace(b"\r\n", b"\n")  # as git may check it out
    return not text or bool(_SIGNED.search(text) and _signed(text) == text)


def write_source(distilled: Distilled, output: Path) -> None:
    text = LANGUAGES[output.suffix](distilled, output.stem, _SIGNATURE + "0")
    with whole_file(output) as staged:
        staged.write_bytes(_signed(text.encode("ascii")))


def export(selector: str | Path, output: str | Path) -> Distilled:
    """`selector` is the folder that `select` wrote. The suffix of `output` gives the language."""
    folder, output = model_folder(selector), Path(output)
    if output.suffix not in LANGUAGES:
        raise PerfcastError(f"{output} is no name of a C header or a Python module: end it with .h or .py")
    if os.path.lexists(output) and not _is_replaceable(output):
        raise PerfcastError(f"{output} is not an unedited export, and would be replaced: move it, or name another file")
    distilled = Distilled.load(folder / DISTILLED) if (folder / DISTILLED).exists() else distil_stored(folder)
    write_source(distilled, output)
    return distilled
