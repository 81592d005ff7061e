"""What every stage's settings share: unknown keys and bad values are refused by name."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from perfcast.errors import PerfcastError


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise PerfcastError("\n".join(map(_describe, error.errors()))) from None

    def part[Base: BaseModel](self, base: type[Base]) -> Base:
        """The settings that come from one base class, for a job that depends on those alone."""
        return base(**{key: getattr(self, key) for key in base.model_fields})


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key"
    message = problem["msg"].removeprefix("Value error, ")
    if not isinstance(problem["input"], Mapping):
        message += f" (got {problem['input']!r})"
    return f"{key}: {message}" if key else message


def _number(value: object) -> object:
    """Read 1e9, which YAML and command lines give as text. YAML's `yes` is not the number 1."""
    if isinstance(value, bool):
        raise ValueError("must be a number")
    if isinstance(value, str) and re.fullmatch(r"[\d.]+[eE]\+?\d{1,2}", value):
        return float(value)
    return value


def _bytes(value: object) -> object:
    if not isinstance(value, str):
        return _number(value)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", value.strip().upper())
    if match is None:
        raise ValueError("must be a size such as 4096, 32K or 1.5M")
    return Decimal(match[1]) * 1024 ** " KMGT".index(match[2] or " ")


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Count = Annotated[int, BeforeValidator(_number), Field(ge=0, lt=2**62)]
Positive = Annotated[int, BeforeValidator(_number), Field(ge=1, lt=2**62)]
PositiveReal = Annotated[float, BeforeValidator(_number), Field(gt=0)]
NonNegativeReal = Annotated[float, BeforeValidator(_number), Field(ge=0)]
Bytes = Annotated[int, BeforeValidator(_bytes), Field(ge=1, le=2**50)]
# One value, a list, or values separated by commas; repeats are dropped.
type Several[Item] = Annotated[
    tuple[Item, ...],
    BeforeValidator(_listed),
    AfterValidator(lambda items: tuple(dict.fromkeys(items))),
    Field(min_length=1),
]


def _file_name(name: str) -> str:
    if not name.isprintable() or re.search(r"^$|^[.\s]|\s$|[/{}<>\\]", name) or len(name.encode()) > 150:
        raise ValueError("must be usable as a file name: up to 150 bytes, without / \\ { } < > or a leading dot")
    return name


def _folder_name(name: str) -> str:
    """These names are in the paths that a cluster's executor puts in shell commands, and quotes only in part."""
    if not re.fullmatch(r"\w[\w .+@-]*", name):
        raise ValueError("must be letters, digits, spaces and . _ + - @, and start with a letter or digit")
    return name


FileName = Annotated[str, AfterValidator(_file_name)]
FolderName = Annotated[FileName, AfterValidator(_folder_name)]
