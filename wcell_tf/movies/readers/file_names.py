"""What the numbers in a folder's file names count."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

_WORDS = {
    "T": "t tp tl tm time timepoint frame sk",
    "Z": "z zs slice plane",
    "C": "c ch chn chan channel w wave wavelength",
    "P": "p pos position s series scene site stage xy m tile well fov field row col roi view",
}
_AXES = {word: axis for axis, words in _WORDS.items() for word in words.split()}
_CLOCK = r"(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d[-_T ]?[0-2]\d[-_.h]?[0-5]\d[-_.m]?[0-5]\d(?!\d)"
_NUMBER = re.compile(rf"({_CLOCK}|\d+)")
_MICRO_MANAGER_1 = re.compile(r"img_\d{9}_.*_\d{3}\.tif")  # time, channel, slice


class Field(NamedTuple):
    """One number of the names. Its axis is T, Z, C, P, or Q for the counter of frames that no word names."""

    axis: str
    word: str
    digits: list[str]  # one a file

    @property
    def values(self) -> list[int]:
        return [int(re.sub(r"\D", "", digits)) for digits in self.digits]

    @property
    def is_clock(self) -> bool:
        return all(re.fullmatch(_CLOCK, digits) for digits in self.digits)


def natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name.lower()))]


def by_pattern(files: Iterable[Path]) -> list[list[Path]]:
    """Groups of files whose names differ only in their numbers."""
    groups = defaultdict(list)
    for file in files:
        groups[tuple(_NUMBER.split(file.stem + file.suffix.lower())[::2])].append(file)
    return list(groups.values())


def varying_fields(files: Sequence[Path]) -> list[Field]:
    parts = [_NUMBER.split(file.name) for file in files]
    fields = []
    for at in range(1, len(parts[0]), 2):
        word = re.findall(r"([A-Za-z]*)[-_ =]?$", parts[0][at - 1])[0]
        axis = _AXES.get(word.lower(), "Q")
        if _MICRO_MANAGER_1.fullmatch(files[0].name):
            axis = "T" if at == 1 else "Z" if at == len(parts[0]) - 2 else "C"
        fields.append(Field(axis, word, [part[at] for part in parts]))
    return _with_one_counter([field for field in fields if len(set(field.values)) > 1])


def clock_seconds(value: int) -> float:
    return (datetime.strptime(str(value), "%Y%m%d%H%M%S") - datetime.min).total_seconds()


def first_hole(values: Iterable[int]) -> int | None:
    """The first number that an evenly spaced numbering lacks."""
    ordered = sorted(set(values))
    pairs = list(itertools.pairwise(ordered))
    step = min((later - earlier for earlier, later in pairs), default=1)
    return next((earlier + step for earlier, later in pairs if later - earlier != step), None)


def _with_one_counter(fields: list[Field]) -> list[Field]:
    """Of the numbers that might count frames, one does; the rest keep files apart, or only repeat the count."""
    candidates = [field for field in fields if field.axis == "T"] or [field for field in fields if field.axis == "Q"]
    if not candidates:
        return fields
    counter = _likeliest_counter(candidates)
    kept = [counter]
    for field in fields:
        if field is counter:
            continue
        if field.axis not in "TQ":
            kept.append(field._replace(axis="P") if field.axis == "Z" and any(f.axis == "Z" for f in kept) else field)
        elif not _runs_with(field, counter):
            kept.append(field._replace(axis="P"))
    return kept


def _likeliest_counter(candidates: list[Field]) -> Field:
    """The last number, as in cell1_001, unless an earlier one is longer and has more values, as in 0001_1."""
    regular = [field for field in candidates if not field.is_clock and first_hole(field.values) is None]
    # A time stamp is irregular, and belongs to one frame of a regular counter.
    counters = [f for f in candidates if f in regular or not any(_runs_with(f, other) for other in regular)]
    last = counters[-1]
    longest = max(counters, key=lambda field: len(field.digits[-1]))
    beats_last = len(longest.digits[-1]) > len(last.digits[-1]) and len(set(longest.values)) > len(set(last.values))
    return longest if beats_last else last


def _runs_with(field: Field, counter: Field) -> bool:
    """Whether each of a number's values belongs to one frame only, as a time stamp's or a serial number's does."""
    return len(set(zip(field.values, counter.values, strict=True))) == len(set(field.values))
