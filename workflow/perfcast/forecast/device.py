"""Whether networks are trained on the CPU or on a GPU."""

import sys
import warnings

import torch

from perfcast.errors import PerfcastError

_NO_KERNELS = "no kernel image"  # in CUDA's message for cudaErrorNoKernelImageForDevice


def _has_kernels() -> bool:
    """Torch calls a GPU available even if it was built without code for it, so this runs one kernel there."""
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's warning about such a GPU takes a dozen lines
            torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        if _NO_KERNELS in str(error):
            return False
        raise
    return True


def choose_device(setting: str) -> str:
    """Turn the `device` setting into "cpu" or "cuda"."""
    if setting == "cpu":
        return "cpu"
    if not torch.cuda.is_available():
        if setting == "cuda":
            raise PerfcastError("device is cuda, but torch finds no GPU: set it to auto or cpu")
        return "cpu"
    if _has_kernels():
        return "cuda"
    reason = f"torch {torch.__version__} has no kernels for the GPU ({torch.cuda.get_device_name()})"
    if setting == "cuda":
        raise PerfcastError(f"device is cuda, but {reason}: install a build of torch for it, or set device to cpu")
    print(f"perfcast: training on the CPU, because {reason}", file=sys.stderr)
    return "cpu"
