"""The training loop that all networks share: truncated backpropagation, until validation windows stop improving."""

import copy
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from perfcast.errors import PerfcastError
from perfcast.forecast import lanes
from perfcast.forecast.checkpoint import Checkpoint, Curve
from perfcast.forecast.device import choose_device
from perfcast.forecast.networks import network_class
from perfcast.forecast.networks.network import Network
from perfcast.forecast.series import TRAIN, VALIDATION, Series
from perfcast.forecast.settings import Training
from perfcast.system.progress import Progress

_LEAST_GAIN = 0.001  # nats


@contextmanager
def repeatable(device: str) -> Iterator[torch.device]:
    """The device to train on. One CPU thread makes sums, and so scores, the same however many cores are free."""
    on_gpu = choose_device(device) == "cuda"
    threads, was_deterministic = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(1)
    if on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield torch.device("cuda" if on_gpu else "cpu")
    finally:
        torch.set_num_threads(threads)
        if on_gpu:
            torch.use_deterministic_algorithms(was_deterministic)


def _optimizer(network: Network, settings: Training) -> torch.optim.Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), rate, settings.momentum, weight_decay=decay)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(network.parameters(), rate, (settings.momentum, 0.999), weight_decay=decay, fused=True)


def _steps(
    network: Network, optimizer: torch.optim.Optimizer, windows: lanes.Stream, settings: Training
) -> Iterator[float]:
    for score in lanes.training_scores(network, windows, settings.batch, settings.unroll):
        optimizer.zero_grad()
        (-score).backward()
        if settings.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_gradient_norm, foreach=True)
        optimizer.step()
        yield float(score.detach())


def _key(model: str, all_series: Sequence[Series], settings: Training, seed: int) -> str:
    digest = hashlib.sha256(f"{model} {settings!r} {seed}".encode())
    for series in all_series:
        digest.update(series.earlier(0, VALIDATION, as_levels=True).tobytes() + series.parts.tobytes())
        for columns in series.context or ():
            digest.update(columns[series.parts <= VALIDATION].tobytes())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _validated(curve: Curve) -> np.ndarray:
    return np.nan_to_num([point[2] for point in curve], nan=-np.inf)


def _since_best(curve: Curve) -> int:
    """Validations since the best one."""
    return len(curve) - 1 - int(np.argmax(_validated(curve)))


def _has_stalled(curve: Curve, patience: int) -> bool:
    """A nearly constant series would else go on to the last step, for gains that no table shows."""
    scores = _validated(curve)
    return len(scores) > patience and scores[-patience:].max() <= scores[:-patience].max() + _LEAST_GAIN


def train(
    model: str,
    all_series: Sequence[Series],
    settings: Training,
    seed: int,
    device: torch.device,
    resume: Path | None = None,
) -> tuple[Network, pd.DataFrame]:
    """The network as it was when it did best on validation windows, and its learning curve.

    What is validated and kept is a running average of the weights, which is steadier than the last ones.
    While it trains, a checkpoint is kept at `resume`.
    """
    torch.manual_seed(seed)
    network = network_class(model)(settings, len(all_series)).to(device)
    average, best, optimizer = copy.deepcopy(network), copy.deepcopy(network), _optimizer(network, settings)
    parts = {"network": network, "average": average, "best": best}
    checkpoint = Checkpoint(resume, _key(model, all_series, settings, seed), parts, optimizer)
    training, validation = lanes.streams(network, all_series, [TRAIN, VALIDATION])
    # Validation reads every window, so on a long series it waits for half a pass.
    interval = max(settings.validate_every, training.windows // (2 * settings.batch * settings.unroll))

    curve = checkpoint.restore()
    step = curve[-1][0] if curve else 0
    with Progress() as progress:
        while step < settings.steps and not _has_stalled(curve, settings.patience):
            torch.manual_seed(seed << 32 | step)  # so that the checkpoint need hold no generator's state
            scores = []
            for score in islice(_steps(network, optimizer, training, settings), min(interval, settings.steps - step)):
                scores.append(score)
                step += 1
                with torch.no_grad():
                    share = max(1 - settings.averaging, 9 / (step + 8))
                    torch._foreach_lerp_(list(average.parameters()), list(network.parameters()), share)
                progress.show(f"{model}: step {step:,} of at most {settings.steps:,}, {score:.2f} nats a window")
            validated = lanes.read(average, validation)
            curve.append((step, float(np.mean(scores)), float(validated.mean())))
            if not _since_best(curve):
                best.load_state_dict(average.state_dict())
            checkpoint.save(curve)
    checkpoint.discard()
    if np.isnan(curve[-1 - _since_best(curve)][2]):
        raise PerfcastError(f"{model} diverged: lower its learning_rate")
    return best.eval(), pd.DataFrame(curve, columns=["step", "training", "validation"])
