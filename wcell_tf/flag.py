"""Dataclass fields that carry their own help and bounds, so that a flag is declared once."""

from dataclasses import field
from typing import Any


def flag(default: Any, help: str, at_least: float | None = None, at_most: float | None = None) -> Any:
    return field(default=default, metadata={"help": help, "lower_bound": at_least, "upper_bound": at_most})


AXES_HELP = "The file's axes, such as TZYX, where it does not name them or names them wrongly."
MODEL_HELP = "default (if none is given), wcell16, atca, blend, or the folder of a run or a SavedModel."
SERIES_HELP = "Only this position or series, counted from 0."
