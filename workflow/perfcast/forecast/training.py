"""Train a network by truncated backpropagation, and stop when validation windows stop improving."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from perfcast.errors import PerfcastError
from perfcast.forecast.networks import NETWORKS
from perfcast.forecast.networks.network import Network, State
from perfcast.forecast.series import TEST, TRAIN, UNKNOWN, VALIDATION, Series
from perfcast.forecast.settings import Training
from perfcast.progress import Progress

_UNSCORED = -1
_READING_STRETCH = 2048  # windows in one forward pass without gradients


class Lanes(NamedTuple):
    """Rows that a network reads side by side, as [lane, time]."""

    previous: Tensor
    trace: Tensor
    target: Tensor

    def stretches(self, length: int) -> Iterator["Lanes"]:
        return (Lanes(*own) for own in zip(*(column.split(length, dim=1) for column in self), strict=True))


@contextmanager
def repeatable(device: str) -> Iterator[torch.device]:
    """The device to train on. One CPU thread makes sums, and so scores, the same however many cores are free."""
    if device == "cuda" and not torch.cuda.is_available():
        raise PerfcastError("device is cuda, but torch finds no GPU: set it to auto or cpu")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
    finally:
        torch.set_num_threads(threads)


def _stream(all_series: Sequence[Series], scored: int) -> np.ndarray:
    """The windows of parts up to `scored`, end to end, as Lanes' columns. Later parts leave no trace in it."""
    columns = []
    for trace, series in enumerate(all_series):
        target = np.where(series.parts == scored, series.bins, _UNSCORED)
        own = np.stack([series.earlier(1, scored), np.full(len(target), trace), target])
        columns.append(own[:, series.parts <= scored])
    return np.concatenate(columns, axis=1)


def _lanes(stream: np.ndarray, count: int, multiple: int, device: torch.device) -> Lanes:
    """The stream cut into `count` lanes, padded to a length that is a multiple of `multiple`."""
    length = math.ceil(stream.shape[1] / count / multiple) * multiple
    padding = np.tile([[UNKNOWN], [0], [_UNSCORED]], count * length - stream.shape[1])
    return Lanes(*torch.as_tensor(np.hstack([stream, padding]).reshape(3, count, length), device=device))


def _losses(network: Network, stretch: Lanes, state: State | None) -> tuple[Tensor, State]:
    logits, state = network(stretch.previous, stretch.trace, state)
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), stretch.target.flatten(), ignore_index=_UNSCORED, reduction="none"
    )
    return losses.view_as(stretch.target), [part.detach() for part in state]


@torch.no_grad()
def _read(network: Network, lanes: Lanes) -> np.ndarray:
    """The log-likelihood of each scored window."""
    network.eval()
    state, losses = None, []
    for stretch in lanes.stretches(_READING_STRETCH * network.stride // math.gcd(_READING_STRETCH, network.stride)):
        own, state = _losses(network, stretch, state)
        losses.append(own)
    return -torch.cat(losses, dim=1)[lanes.target != _UNSCORED].double().cpu().numpy()


def log_likelihoods(network: Network, series: Series, trace: int) -> np.ndarray:
    """Of each test window, after reading all the windows before it."""
    stream = _stream([series], TEST)
    stream[1] = trace
    return _read(network, _lanes(stream, 1, network.stride, next(network.parameters()).device))


def _optimizer(network: Network, settings: Training) -> torch.optim.Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), rate, settings.momentum, weight_decay=decay)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(network.parameters(), rate, (settings.momentum, 0.999), weight_decay=decay, fused=True)


def _steps(network: Network, stream: np.ndarray, settings: Training, seed: int) -> Iterator[float]:
    """Take one optimisation step after another. Each pass cuts the lanes at new places."""
    optimizer, rng = _optimizer(network, settings), np.random.default_rng(seed)
    device = next(network.parameters()).device
    count = max(1, min(settings.batch, stream.shape[1] // settings.unroll))
    length = math.ceil(stream.shape[1] / count / settings.unroll) * settings.unroll
    while True:
        circle = (rng.integers(stream.shape[1]) + np.arange(count * length)) % stream.shape[1]
        state = None
        for stretch in _lanes(stream[:, circle], count, settings.unroll, device).stretches(settings.unroll):
            losses, state = _losses(network, stretch, state)
            optimizer.zero_grad()
            losses.mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimizer.step()
            yield float(losses.detach().mean())


def train(
    model: str, all_series: Sequence[Series], settings: Training, seed: int, device: torch.device
) -> tuple[Network, pd.DataFrame]:
    """The network as it was when it did best on validation windows, and its learning curve.

    What is validated and kept is a running average of the weights, which is steadier than the last ones.
    """
    torch.manual_seed(seed)
    network = NETWORKS[model](settings, len(all_series)).to(device)
    average, best = copy.deepcopy(network), copy.deepcopy(network)
    stream = _stream(all_series, VALIDATION)
    validation = _lanes(stream, min(len(all_series), 16), network.stride, device)
    curve: list[tuple[int, float, float]] = []
    losses, best_step, best_score = [], 0, -math.inf
    with Progress() as progress:
        for step, loss in enumerate(_steps(network, _stream(all_series, TRAIN), settings, seed), 1):
            losses.append(loss)
            with torch.no_grad():
                share = max(1 - settings.averaging, 9 / (step + 8))
                torch._foreach_lerp_(list(average.parameters()), list(network.parameters()), share)
            if step % settings.validate_every and step < settings.steps:
                continue
            score = float(_read(average, validation).mean())
            curve.append((step, -float(np.mean(losses)), score))
            losses.clear()
            progress.show(f"{model}: step {step:,}, validation {score:.3f} nats a window")
            if score > best_score:
                best_step, best_score = step, score
                best.load_state_dict(average.state_dict())
            if step == settings.steps or step - best_step >= settings.patience * settings.validate_every:
                break
    if not best_step:
        raise PerfcastError(f"{model} diverged: lower its learning_rate")
    return best.eval(), pd.DataFrame(curve, columns=["step", "training", "validation"])
