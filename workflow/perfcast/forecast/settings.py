"""Which series is forecast, how it is split, and how each network is built and trained."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from perfcast.cache.settings import STREAMS
from perfcast.user_input.settings import Bytes, Count, NonNegativeReal, Positive, PositiveReal, Settings, Several

Share = Annotated[PositiveReal, Field(lt=1)]


class SeriesSettings(Settings):
    stream: Literal["instr", "data", "both"] = "data"
    line_bytes: Bytes = 64
    cache_bytes: Bytes = 32 * 1024
    process: Count | None = None

    def siblings(self, line_bytes: Iterable[int]) -> list[Self]:
        """The other streams, and all streams at these other line sizes, in a cache of the same size."""
        every = (
            self.model_copy(update={"stream": name, "line_bytes": line}) for line in line_bytes for name in STREAMS
        )
        return [series for series in every if series != self]


class Split(Settings):
    rounds: Positive = 10
    validation: Share = 0.1
    test: Share = 0.2

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test > 0.9:
            raise ValueError("validation and test must leave at least a tenth for training")
        return self


class Training(Settings):
    width: Positive = 96
    unroll: Positive = 64
    batch: Positive = 16
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: PositiveReal = 6e-3
    momentum: Annotated[NonNegativeReal, Field(lt=1)] = 0.9
    weight_decay: NonNegativeReal = 0.3
    dropout: Annotated[NonNegativeReal, Field(lt=1)] = 0.5
    averaging: Annotated[NonNegativeReal, Field(lt=1)] = 0.99
    max_gradient_norm: PositiveReal | None = 1.0
    steps: Positive = 3000
    validate_every: Positive = 50
    patience: Positive = 8

    @property
    def stride(self) -> int:
        """The length of any stretch that the network reads is a multiple of this."""
        return 1


class LstmSettings(Training):
    pass


class WaveNetSettings(Training):
    width: Positive = 32
    largest_dilation: Positive = 512

    @model_validator(mode="after")
    def _doubles(self) -> Self:
        if self.largest_dilation.bit_count() != 1:
            raise ValueError("largest_dilation must be a power of two")
        return self


class SampleRnnSettings(Training):
    learning_rate: PositiveReal = 3e-3
    weight_decay: NonNegativeReal = 1.0
    dropout: Annotated[NonNegativeReal, Field(lt=1)] = 0.3
    frames: tuple[Positive, Positive, Positive] = (2, 4, 8)

    @property
    def stride(self) -> int:
        return self.frames[-1]

    @model_validator(mode="after")
    def _nests(self) -> Self:
        low, middle, high = self.frames
        if low > middle or high % middle or self.unroll % high:
            raise ValueError("frames must rise, the second must divide the third, and the third must divide unroll")
        return self


class MixerTraining(Training):
    width: Annotated[Positive, Field(ge=2)] = 48
    unroll: Positive = 32
    weight_decay: NonNegativeReal = 0.05
    dropout: Annotated[NonNegativeReal, Field(lt=1)] = 0.2
    averaging: Annotated[NonNegativeReal, Field(lt=1)] = 0.98
    steps: Positive = 1200
    validate_every: Positive = 100
    patience: Positive = 3


class MixerSettings(MixerTraining):
    """As they are stored with its weights. The defaults are for files of version 1, which lack those keys."""

    horizon: Positive = 1
    version: Literal[1, 2] = 1
    has_context: bool = False  # whether it was trained with any
    series_count: Positive = 1  # that it reads, which is 6 for version 1 of the variant all_series


BASELINES = ("uniform", "marginal", "delta", "ngram")
# Each name is a file in networks/ and a config key, and is listed with that key's defaults. For example,
# networks/gru.py needs only the line `"gru": Training(width=64),`. For further keys, use a subclass of Training.
NETWORKS: dict[str, Training] = {
    "lstm": LstmSettings(),
    "wavenet": WaveNetSettings(),
    "samplernn": SampleRnnSettings(),
    "mixer": MixerTraining(),
}
# Those defaults are for up to SHORT_WINDOWS in all. From LONG_WINDOWS on, these from benchmarks/tuning.py hold.
SHORT_WINDOWS, LONG_WINDOWS = 20_000, 250_000
_LONG = {"unroll": 16, "batch": 64, "weight_decay": 0.02, "dropout": 0.033, "validate_every": 800, "patience": 2}
LONG_DEFAULTS: dict[str, dict[str, float]] = {
    "lstm": _LONG | {"width": 144, "learning_rate": 3e-3, "steps": 4000},
    "wavenet": _LONG | {"width": 48, "steps": 3200},
    "samplernn": _LONG | {"weight_decay": 0.1, "dropout": 0.1, "steps": 4000},
    "mixer": _LONG | {"batch": 32, "weight_decay": 0.01, "averaging": 0.99, "steps": 4000},
}
PAPERS_NETWORKS = ("lstm", "wavenet", "samplernn")
MODELS = (*BASELINES, *NETWORKS)


class _EveryModelSettings(Settings):
    models: Several[Literal[MODELS]] = MODELS  # type: ignore[valid-type]
    split: Split = Field(default_factory=Split)
    device: Literal["auto", "cpu", "cuda"] = "auto"


def _config_key(defaults: Training) -> Any:
    """A network's field. It holds only the keys that were given, as the others' values depend on the series."""

    def checked(given: dict[str, Any]) -> dict[str, Any]:
        whole = type(defaults).model_validate(dict(defaults) | given)
        return {key: value for key, value in whole if key in given}

    return Annotated[dict[str, Any], AfterValidator(checked)], Field(default_factory=dict)


def _between(short: float, long: float, windows: float, multiple: int) -> float:
    """A default moves geometrically from its short value to its long one. A count stays a multiple of `multiple`."""
    share = min(math.log(max(windows / SHORT_WINDOWS, 1), LONG_WINDOWS / SHORT_WINDOWS), 1)
    value = short ** (1 - share) * long**share
    return multiple * max(round(value / multiple), 1) if isinstance(short, int) else float(f"{value:.3g}")


_WithNetworks = create_model(
    "_WithNetworks", __base__=_EveryModelSettings, **{name: _config_key(NETWORKS[name]) for name in NETWORKS}
)


class ForecastSettings(_WithNetworks):  # type: ignore[misc, valid-type]
    horizon: Annotated[Positive, Field(le=1024)] = 32

    def training(self, model: str, windows: float, horizon: int = 1, has_context: bool = False) -> Training:
        """`windows` counts those of all the series that the network is fitted to."""
        given = getattr(self, model)
        short = NETWORKS[model].model_copy(update=given)
        following = {
            key: _between(getattr(short, key), long, windows, short.stride if key == "unroll" else 1)
            for key, long in LONG_DEFAULTS.get(model, {}).items()
            if key not in given
        }
        training = short.model_copy(update=following)
        if model == "mixer":
            return MixerSettings(**dict(training), horizon=horizon, version=2, has_context=has_context)
        return training
