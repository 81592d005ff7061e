"""Open a mixer of version 1, as today's with no weight on all that it lacked. Its forecasts stay the same."""

from typing import Any

import torch
from torch import Tensor, nn

from perfcast.errors import PerfcastError
from perfcast.forecast.matching import DISTANCES, JOINT, Picks
from perfcast.forecast.settings import MixerSettings

_ITS_DISTANCES = [*range(6), JOINT]
# Where each of its features, and each of the four outputs for a candidate, now lies.
_WINDOW_FEATURES = [*range(5), *(5 + number for number in _ITS_DISTANCES), 5 + DISTANCES]
_CANDIDATE_FEATURES = [
    *(first + number for first in (0, DISTANCES) for number in _ITS_DISTANCES),
    *(2 * DISTANCES + 2 + place for place in (0, 3, 1, 7, 10, 8, 14, 15, 16)),
]
_OUTPUTS = [0, 3, 2, 1]
_NEVER = -100.0  # a logit


def picks(settings: MixerSettings) -> Picks:
    if settings.series_count > 1:
        raise PerfcastError("this mixer was trained on six series at once, and forecasts need one trained on one")
    return Picks(recent=8, closest=[10 * (number in _ITS_DISTANCES) for number in range(DISTANCES)], max_lag=4096)


def widen(mixer: nn.Module, weights: dict[str, Tensor], *_: Any) -> None:
    """A hook for `load_state_dict`."""
    wide = {name: torch.zeros_like(value) for name, value in mixer.state_dict().items()}
    wide["read.weight"][:, _WINDOW_FEATURES] = weights.pop("read.weight")
    wide["candidate.weight"][:, _CANDIDATE_FEATURES] = weights.pop("candidate.weight")
    wide["verdict.2.weight"][_OUTPUTS] = weights.pop("verdict.2.weight")
    wide["verdict.2.bias"].fill_(_NEVER)[_OUTPUTS] = weights.pop("verdict.2.bias")
    wide["verdict.2.bias"][3] += 1  # the share of the first correction now starts lower
    wide["blend.bias"].view(-1, 4)[:, 1:] = _NEVER
    added = ("skip", "pool.weight", "pool.bias", "blend.weight", "blend.bias")
    widened = ("read.weight", "candidate.weight", "verdict.2.weight", "verdict.2.bias")
    weights.update({name: wide[name] for name in (*added, *widened)})
