"""Networks read true time: no window is skipped, and a lane remembers its own series alone."""

from itertools import islice

import numpy as np
import pytest
import torch

from perfcast.forecast import lanes, training_loop
from perfcast.forecast.networks import network_class
from perfcast.forecast.networks.network import UNSCORED
from perfcast.forecast.series import BINS, TRAIN, VALIDATION, Series, deal
from perfcast.forecast.settings import ForecastSettings, Split


def noise(*lengths):
    rng = np.random.default_rng(0)
    return [Series("s", rng.integers(BINS, size=length), deal(length, Split())) for length in lengths]


def untrained(model, traces, **changes):
    torch.manual_seed(0)
    settings = ForecastSettings().training(model, 1).model_copy(update={"width": 6, "dropout": 0} | changes)
    return network_class(model)(settings, traces).double()


def alone(network, series, trace, part):
    """Each window's log-likelihood, from one pass over the series."""
    (windows,) = lanes.streams(network, [series], [part], trace)
    rows = windows.padded(torch.arange(len(series.bins)), 0, -len(series.bins) % network.stride)
    return network.log_likelihoods(windows.columns, rows[None], None)[0][0, : len(series.bins)].detach()


@pytest.mark.parametrize(("lane_count", "unroll"), [(1, 8), (5, 16), (16, 24), (500, 64)])
def test_in_training_wavenet_sees_each_lag_as_a_test_would(lane_count, unroll):
    """Its reach is longer than any stretch, and spans the held-out windows."""
    all_series, network, seen = noise(700, 90, 400), untrained("wavenet", 3, largest_dilation=32), []
    expected = torch.cat([alone(network, series, trace, TRAIN) for trace, series in enumerate(all_series)])
    windows, score = lanes.streams(network, all_series, [TRAIN])[0], network.log_likelihoods

    def noting(columns, rows, state):
        scores, is_scored, state = score(columns, rows, state)
        if torch.is_grad_enabled():
            seen.append((rows[is_scored], scores[is_scored].detach()))
        return scores, is_scored, state

    network.log_likelihoods = noting
    list(islice(lanes.training_scores(network, windows, lane_count, unroll), 170 // lane_count + 2))
    rows, scores = map(torch.cat, zip(*seen, strict=True))
    assert {*rows.tolist()} == {*np.flatnonzero(windows.columns["target"] != UNSCORED)}
    # At a series' start, the windows that shift its stretches are unknown values, where a test has none at all.
    is_past_start = torch.as_tensor(np.concatenate([np.arange(len(series.bins)) >= 64 for series in all_series]))[rows]
    torch.testing.assert_close(scores[is_past_start], expected[rows[is_past_start]])


@pytest.mark.parametrize("model", ["lstm", "wavenet", "samplernn"])
def test_a_lane_forgets_one_series_before_it_reads_the_next(model):
    first, second = noise(60, 60)
    network, found = untrained(model, 2), []
    for before in (first, second):
        (windows,) = lanes.streams(network, [before, second], [TRAIN])
        windows.columns["target"][:60] = UNSCORED
        torch.manual_seed(0)
        found.append([float(score.detach()) for score in islice(lanes.training_scores(network, windows, 3, 8), 30)])
    assert found[0] == found[1]


@pytest.mark.parametrize(("model", "changes"), [("wavenet", {"largest_dilation": 4}), ("samplernn", {}), ("lstm", {})])
def test_validating_in_pieces_equals_reading_each_series_whole(model, changes):
    all_series, network = noise(4500, 45, 300), untrained(model, 3, **changes)
    expected = [
        alone(network, series, trace, VALIDATION)[series.parts == VALIDATION] for trace, series in enumerate(all_series)
    ]
    found = lanes.read(network, lanes.streams(network, all_series, [TRAIN, VALIDATION])[1])
    np.testing.assert_allclose(found, torch.cat(expected), atol=1e-6)


@pytest.mark.parametrize(("limit", "is_clipped"), [(1e-4, True), (None, False)])
def test_gradients_are_clipped_only_if_asked(limit, is_clipped):
    plain = {"optimizer": "sgd", "learning_rate": 1, "weight_decay": 0, "averaging": 0, "steps": 1, "width": 6}
    settings = ForecastSettings.parse({"lstm": plain | {"max_gradient_norm": limit}}).training("lstm", 1)
    after, _ = training_loop.train("lstm", noise(200), settings, 0, torch.device("cpu"))
    torch.manual_seed(0)
    before = network_class("lstm")(settings, 1)
    step = torch.cat([(new - old).flatten() for new, old in zip(after.parameters(), before.parameters(), strict=True)])
    assert (step.norm().item() == pytest.approx(1e-4, rel=0.02)) == is_clipped
