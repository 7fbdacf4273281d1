"""The words that a machine's keys are declared with."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def is_power_of_two(value: int) -> bool:
    return value > 0 and value & (value - 1) == 0


def _power_of_two(value: int) -> int:
    if not is_power_of_two(value):
        raise ValueError("must be a power of two")
    return value


PowerOfTwo = Annotated[int, AfterValidator(_power_of_two)]


def key(low: int, high: int, meaning: str) -> Any:
    return Field(ge=low, le=high, description=meaning)


def optional_key(low: int, high: int, meaning: str, default: int | None = None) -> Any:
    """Without a default, it is at its lowest unless the file has it."""
    return Field(default=default or low, ge=low, le=high, description=meaning)


def switch(meaning: str) -> Any:
    return Field(default=False, description=meaning)


def optional_table() -> Any:
    """A file that lacks it has each key's default."""
    return Field(default_factory=dict, validate_default=True)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)
