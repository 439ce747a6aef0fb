"""Dataclass fields that carry their own help and bounds, so that a flag is declared once."""

from dataclasses import field
from typing import Any


def option(default: Any, help: str, at_least: float | None = None, at_most: float | None = None) -> Any:
    return field(default=default, metadata={"help": help, "lower_bound": at_least, "upper_bound": at_most})
