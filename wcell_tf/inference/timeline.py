"""Which output frame is which measured frame, and which frames every other one is computed from."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from wcell_tf.errors import UserError

MAX_FRAMES = 10_000_000
UNEVEN = 1.5  # an outer frame is used if its distance is within this factor of the gap's length
ON_THE_GRID = 0.05  # of an interval: how far a measured frame may lie from a resampled time and still stand for it


@dataclass(frozen=True)
class Timeline:
    clock: np.ndarray  # each input frame's time, in seconds or in frames
    times: np.ndarray  # each output frame's, in the same unit
    source: np.ndarray  # the input frame that each output frame falls on, or -1

    def only(self, outputs: slice) -> "Timeline":
        return Timeline(self.clock, self.times[outputs], self.source[outputs])


class Step(NamedTuple):
    """Output frames that follow each other: a copy of one input frame, or the times `t` of one gap."""

    frames: tuple[int, ...]  # one, or a gap's two ends between their outer neighbours
    t: tuple[float, ...] = ()


def check_factor(factor: object, least: int = 2) -> None:
    if not isinstance(factor, Integral) or int(factor) < least:
        raise UserError(f"the factor must be a whole number from 2, not {factor!r}")


def by_factor(clock: np.ndarray, factor: int) -> Timeline:
    index = np.arange(_limited((len(clock) - 1) * factor + 1))
    times = np.interp(index / factor, np.arange(len(clock)), clock)
    return Timeline(clock, times, np.where(index % factor, -1, index // factor))


def by_interval(clock: np.ndarray, interval: float) -> Timeline:
    if not 0 < interval <= clock[-1] - clock[0]:
        raise UserError(
            f"the interval must be above 0 and at most the movie's {clock[-1] - clock[0]:g} s, not {interval:g}"
        )
    slack = ON_THE_GRID * min(interval, np.median(np.diff(clock)))
    times = clock[0] + interval * np.arange(_limited((clock[-1] - clock[0] + slack) // interval + 1))
    nearest = np.rint(np.interp(times, clock, np.arange(len(clock)))).astype(int)
    return Timeline(clock, times, np.where(np.abs(clock[nearest] - times) <= slack, nearest, -1))


def steps(timeline: Timeline, usable: np.ndarray, most_times: int) -> Iterator[Step]:
    """All output frames in order, from the `usable` input frames alone. Beyond those, the nearest one is held."""
    indices = np.flatnonzero(usable)
    clock = timeline.clock[indices]
    after = np.searchsorted(clock, timeline.times)
    copied = np.where((timeline.source >= 0) & usable[timeline.source], timeline.source, -1)
    copied = np.select([copied >= 0, after == 0, after == len(clock)], [copied, indices[0], indices[-1]], -1)

    def outer(end: int, length: float) -> int:
        nearest = round(float(np.interp(clock[end] + length, clock, ranks)))
        return nearest if 1 / UNEVEN <= (clock[nearest] - clock[end]) / length <= UNEVEN else end

    ranks = np.arange(len(clock), dtype=float)
    for (copy, last), group in itertools.groupby(range(len(copied)), lambda k: (copied[k], after[k])):
        outputs = list(group)
        if copy >= 0:
            yield from [Step((int(copy),))] * len(outputs)
            continue
        length = clock[last] - clock[last - 1]
        frames = tuple(int(indices[k]) for k in (outer(last - 1, -length), last - 1, last, outer(last, length)))
        for times in np.array_split(timeline.times[outputs], -(-len(outputs) // most_times)):
            yield Step(frames, tuple((times - clock[last - 1]) / length))


def _limited(count: float) -> int:
    if count > MAX_FRAMES:
        raise UserError(f"that would make {count:,.0f} frames, and the limit is {MAX_FRAMES:,}")
    return int(count)
