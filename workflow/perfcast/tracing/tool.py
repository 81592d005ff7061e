"""Build perfcast's Valgrind tool for the Valgrind in use."""

import os
import re
import subprocess
from pathlib import Path

from perfcast.cache.workers import MAX_WORKERS, WAITING_BATCHES
from perfcast.errors import PerfcastError
from perfcast.layout import KERNELS
from perfcast.toolchain.compiler import cached_build, compile_c
from perfcast.toolchain.programs import valgrind_description, version

SPARE_SLOTS = 3  # for the program to fill, beyond those that the engine holds
MAX_SLOTS = MAX_WORKERS + WAITING_BATCHES + SPARE_SLOTS
SLOT_EVENTS = 2**19
STAGE_EVENTS = 2**12
MAX_LABELS = 2**24  # about one for each instruction and each access of the code that runs
HEADER_BYTES = 2**16  # a whole page on every kernel, as Arm's may be 64 KiB

_SOURCES = KERNELS / "tracer"


def tool_folder(valgrind: str) -> Path:
    """A folder for VALGRIND_LIB, with the tool beside links to Valgrind's own files."""

    def build(folder: Path) -> None:
        for file in _library_folder(valgrind).iterdir():
            (folder / file.name).symlink_to(file)
        _compile(_variables(valgrind), folder)

    return cached_build(_SOURCES, build, str(Path(valgrind).resolve()), version(valgrind), str(MAX_SLOTS))


def _library_folder(valgrind: str) -> Path:
    command = [valgrind, "--command-line-only=yes", "-v", "--tool=none", "true"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    match = re.search(r"Valgrind library directory: (.*)", log)
    if match is None:
        raise PerfcastError(f"{valgrind} does not run on this machine:\n{log[-500:]}")
    return Path(match[1])


def _variables(valgrind: str) -> dict[str, str]:
    description = valgrind_description(valgrind)
    if description is None:
        raise PerfcastError(f"{valgrind} came without its development files: run `perfcast setup`")
    variables: dict[str, str] = {}
    for name, value in re.findall(r"^(\w+)=(.*)$", description.read_text(), re.MULTILINE):
        variables[name] = re.sub(r"\$\{(\w+)\}", lambda used: variables[used[1]], value)
    return variables


def _compile(variables: dict[str, str], folder: Path) -> None:
    arch, platform = variables["arch"], variables["platform"]
    archives = Path(variables["libdir"]) / "valgrind"
    arguments = [
        *(f"-DMAX_SLOTS={MAX_SLOTS}", f"-DSLOT_EVENTS={SLOT_EVENTS}", f"-DSTAGE_EVENTS={STAGE_EVENTS}"),
        *(f"-DMAX_LABELS={MAX_LABELS}", f"-DHEADER_BYTES={HEADER_BYTES}"),
        *(f"-DVGA_{arch}", "-DVGO_linux", f"-DVGP_{arch}_linux", f"-DVGPV_{arch}_linux_vanilla"),
        *("-isystem", variables["includedir"], *map(os.fspath, sorted(_SOURCES.glob("*.c")))),
        # A tool runs without a C library, at an address that programs leave alone.
        *("-fno-builtin", "-fno-stack-protector", "-fno-strict-aliasing", "-fno-pie", "-no-pie"),
        *("-static", "-nodefaultlibs", "-nostartfiles", "-u", "_start", "-Wl,--build-id=none"),
        f"-Wl,-Ttext-segment={variables['valt_load_address']}",
        *(f"-L{archives}", f"-lcoregrind-{platform}", f"-lvex-{platform}", "-lgcc"),
        *archives.glob(f"libgcc-sup-{platform}.a"),  # valgrind.pc omits it, and old releases lack it
    ]
    compile_c([*map(str, arguments)], folder / f"perfcast-{platform}")
