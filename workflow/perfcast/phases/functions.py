"""The functions behind each phase."""

import numpy as np
import pandas as pd

_SMALLEST_SHARE, _FEWEST_LISTED = 0.001, 10


def phase_functions(mix: pd.DataFrame, phases: np.ndarray) -> pd.DataFrame:
    """`phase, object, function, share, share_elsewhere`, with each phase's busiest function first.

    `share` is of the phase's instructions, and `share_elsewhere` of those of all other phases. Beyond a phase's ten
    busiest, functions with under 0.1% are left out.
    """
    mix, sizes = mix[mix.window < len(phases)], np.bincount(phases)
    rows = mix.assign(phase=phases[mix.window]).groupby(["phase", "object", "function"], observed=True).share.sum()
    elsewhere = rows.groupby(["object", "function"], observed=True).transform("sum") - rows
    windows = pd.Series(sizes[rows.index.get_level_values("phase")], rows.index)
    table = pd.DataFrame({"share": rows / windows, "share_elsewhere": elsewhere / (len(phases) - windows)})
    table = table.reset_index().astype({"object": str, "function": str})
    table = table.sort_values(["phase", "share"], ascending=[True, False], kind="stable")
    is_listed = (table.share >= _SMALLEST_SHARE) | (table.groupby("phase").cumcount() < _FEWEST_LISTED)
    return table[is_listed].reset_index(drop=True)
