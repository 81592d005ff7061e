"""Every model is causal, normalised, blind to test windows while it trains, and able to learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from perfcast.forecast import baselines, lanes, training_loop
from perfcast.forecast.networks import network_class
from perfcast.forecast.series import BINS, TEST, Series, deal
from perfcast.forecast.settings import ForecastSettings, Split

PAPERS = ["lstm", "wavenet", "samplernn"]
ALL = [*PAPERS, "mixer"]


def series_of(bins):
    return Series("s", np.asarray(bins), deal(len(bins), Split()))


def cycle(length, seed=0):
    """Four levels in turn, with a little noise."""
    return series_of(np.resize([40, 200, 120, 90], length) + np.random.default_rng(seed).integers(3, size=length))


def settings_of(model, **changes):
    return ForecastSettings().training(model, 1).model_copy(update=changes)


def trained(model, series, **changes):
    with training_loop.repeatable("cpu") as device:
        return training_loop.train(model, [series], settings_of(model, **changes), 0, device)[0]


def untrained(model):
    torch.manual_seed(0)
    return network_class(model)(settings_of(model), 2).double().eval()


@pytest.mark.parametrize("model", PAPERS)
@pytest.mark.parametrize("now", [0, 1, 6, 7, 8, 35, 62])
def test_the_future_changes_no_prediction(model, now):
    network, trace = untrained(model), torch.zeros(1, 64, dtype=torch.long)
    previous = torch.randint(BINS, (1, 64))
    changed = torch.cat([previous[:, : now + 1], (previous[:, now + 1 :] + 99) % BINS], dim=1)
    before, after = network(previous, trace, None)[0][0], network(changed, trace, None)[0][0]
    assert torch.equal(before[: now + 1], after[: now + 1])
    assert not torch.allclose(before[now + 1], after[now + 1])


@pytest.mark.parametrize("model", PAPERS)
def test_state_carries_from_stretch_to_stretch(model):
    network, previous, trace = untrained(model), torch.randint(BINS, (2, 800)), torch.ones(2, 800, dtype=torch.long)
    first, state = network(previous[:, :168], trace[:, :168], None)
    second, _ = network(previous[:, 168:], trace[:, 168:], state)
    torch.testing.assert_close(torch.cat([first, second], dim=1), network(previous, trace, None)[0])


def test_wavenet_sees_1024_windows_and_its_trace():
    network, previous, trace = untrained("wavenet"), torch.full((1, 1030), 9), torch.zeros(1, 1030, dtype=torch.long)
    for layer in network.layers:
        torch.nn.init.normal_(layer.condition.weight)
        torch.nn.init.normal_(layer.residual.weight, std=0.5)
    before = network(previous, trace, None)[0][0]
    assert not torch.allclose(before, network(previous, trace + 1, None)[0][0])
    previous[0, 0] = 200
    assert (before != network(previous, trace, None)[0][0]).any(dim=1).nonzero().max() == 1023


@pytest.mark.parametrize("model", [*ALL, *baselines.EXPERTS])
def test_scores_are_a_distribution_that_ignores_later_windows(model):
    """Whatever the window's own value and those after it, its 256 possible scores add up to 1."""
    series = cycle(40)
    now = np.flatnonzero(series.parts == TEST)[-2]
    network = untrained(model).float() if model in ALL else None
    scores = []
    for value in range(BINS):
        changed = replace(series, bins=np.concatenate([series.bins[:now], [value, (7 * value) % BINS]]))
        scores.append(
            (lanes.log_likelihoods(network, changed, 0) if network else baselines.log_likelihoods(model, changed))[-2]
        )
    assert np.exp(scores).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("model", ALL)
def test_test_windows_leave_no_trace_in_the_weights(model):
    series = cycle(400)
    other = replace(series, bins=np.where(series.parts == TEST, 255 - series.bins, series.bins))
    first, second = (trained(model, version, steps=30, validate_every=10).state_dict() for version in (series, other))
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("model", ALL)
def test_networks_learn_what_the_marginal_histogram_cannot(model):
    series = cycle(1200)
    marginal = baselines.log_likelihoods("marginal", series).mean()
    assert marginal == pytest.approx(-np.log(12), abs=0.05)
    assert lanes.log_likelihoods(trained(model, series, steps=150), series, 0).mean() > marginal + 1


def test_baselines_on_series_with_known_answers():
    rng = np.random.default_rng(1)
    walk = series_of(128 + np.cumsum(rng.choice([-1, 1], 3000)))
    assert baselines.log_likelihoods("uniform", walk) == pytest.approx(-np.log(256))
    assert baselines.log_likelihoods("delta", walk).mean() == pytest.approx(-np.log(2), abs=0.02)
    assert baselines.log_likelihoods("ngram", cycle(3000)).mean() == pytest.approx(-np.log(3), abs=0.05)


def test_a_mixer_for_many_horizons_is_blind_to_test_windows_too():
    series = cycle(400)
    other = replace(series, bins=np.where(series.parts == TEST, 0, series.bins))
    first, second = (trained("mixer", version, steps=6, horizon=32).state_dict() for version in (series, other))
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("model", ["lstm", "mixer"])
def test_an_interrupted_training_resumes_to_the_same_weights(model, tmp_path, monkeypatch):
    settings, cpu, resume = settings_of(model, steps=15, validate_every=5), torch.device("cpu"), tmp_path / "checkpoint"
    expected, curve = training_loop.train(model, [cycle(300)], settings, 0, cpu)
    validations, read = [], lanes.read

    def interrupted_once(*arguments):
        validations.append(arguments)
        if len(validations) == 3:
            raise KeyboardInterrupt
        return read(*arguments)

    monkeypatch.setattr(lanes, "read", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        training_loop.train(model, [cycle(300)], settings, 0, cpu, resume)
    resumed, resumed_curve = training_loop.train(model, [cycle(300)], settings, 0, cpu, resume)
    assert len(validations) == 4
    assert resumed_curve.equals(curve)
    assert all(map(torch.equal, resumed.parameters(), expected.parameters(), strict=True))
    assert not resume.exists()
