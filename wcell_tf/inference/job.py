"""One movie's interpolation, planned: what the result will be, and the frames that make it."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference import timeline as timelines
from wcell_tf.inference.estimator import Estimator
from wcell_tf.inference.pixels import is_blank
from wcell_tf.inference.streaming import ErrorModel, Frame, stream
from wcell_tf.movies import Movie

Fill = Sequence[int | Literal["blank"]]


@dataclass(frozen=True)
class Job:
    original: Movie
    source: Movie  # the same, with the axis to interpolate as T
    timeline: timelines.Timeline
    usable: np.ndarray  # T x Z x C: the planes to compute from
    result: Movie  # describes the output, in the input's orientation; it cannot be read
    along: str

    @property
    def new_pixels(self) -> int:
        return int((~self.result.measured).sum()) * self.source.sizes.y * self.source.sizes.x

    @property
    def notes(self) -> list[str]:
        """What became of the input's planes, where that is not obvious."""
        notes, measured = [], self.source.measured
        if marked := np.count_nonzero(~measured):
            notes.append(f"{marked} planes are marked as computed; they do not count as measured")
        if filled := np.count_nonzero(measured & ~self.usable):
            notes.append(f"{filled} planes are filled from their neighbours")
        if off_grid := self.source.sizes.t - np.count_nonzero(self.timeline.source >= 0):
            notes.append(
                f"{off_grid} of the {self.source.sizes.t} frames fall between the new times, and are not in the output"
            )
        return notes

    def frames(self, estimator: Estimator, errors: ErrorModel | None = None) -> Iterator[Frame]:
        estimator = dataclasses.replace(
            estimator, rgb=self.source.rgb, job_pixels=estimator.job_pixels or self.new_pixels
        )
        for frame in stream(self.source, self.timeline, self.usable, estimator, errors):
            yield frame._replace(t=frame.z, z=frame.t) if self.along == "Z" else frame


def check_axes(movie: object, axes: str | None, along: str) -> None:
    """For the API's calls, which take `axes` for the sake of arrays: a Movie has its own."""
    if along not in ("T", "Z"):
        raise UserError(f"along is 'T' or 'Z', not {along!r}")
    if isinstance(movie, Movie) and axes and axes.upper() != movie.axes:
        raise UserError(f"this Movie's axes are {movie.axes}; give other axes to open_movie")


def plan(
    movie: Movie, factor: int | None = None, interval: float | None = None, fill: Fill = (), along: str = "T"
) -> Job:
    """`fill` names frames to replace, counted from 0, and with "blank" every plane that holds one value only."""
    source = _swapped(movie) if along == "Z" else movie
    if source.sizes.t < 2:
        raise UserError(f"interpolation needs at least two frames along {along}")
    timeline = _timeline(source, factor, interval, bool(fill))
    wanted = source.measured & ~_to_replace(source, fill)
    # A plane with nothing better to go by is its own source, and keeps its marks.
    has_any = wanted.any(0)
    usable = np.where(has_any, wanted, np.where(source.measured.any(0), source.measured, True))
    computed = (timeline.source < 0)[:, None, None] | ~(usable & source.measured)[timeline.source]
    result = dataclasses.replace(
        source, sizes=source.sizes._replace(t=len(timeline.times)), computed=computed, read=_unreadable
    )
    times = None if movie.times is None else timeline.times
    if along == "Z":
        step = movie.z_step_um and movie.z_step_um / (factor or 1)
        result = dataclasses.replace(_swapped(result), times=movie.times, interval=movie.interval, z_step_um=step)
    elif interval:
        result = dataclasses.replace(result, interval=interval, times=times, labels=None)
    else:
        divided = movie.interval and movie.interval / (factor or 1)
        result = dataclasses.replace(result, interval=divided, times=times)
    return Job(movie, source, timeline, usable, result, along)


def _timeline(movie: Movie, factor: int | None, interval: float | None, filling: bool) -> timelines.Timeline:
    count = np.arange(movie.sizes.t, dtype=float)
    if interval is None:
        factor = 1 if filling and factor is None else factor
        timelines.check_factor(factor, 1 if filling else 2)
        return timelines.by_factor(count if movie.times is None else movie.times, int(factor or 1))
    if factor is not None:
        raise UserError("give a factor or an interval, not both")
    if movie.times is not None:
        return timelines.by_interval(movie.times, interval)
    if not movie.interval:
        raise UserError("resampling to an interval needs the frames' times, which are unknown; give a factor")
    return timelines.by_interval(count * movie.interval, interval)


def _to_replace(movie: Movie, fill: Fill) -> np.ndarray:
    replace = np.zeros(movie.sizes[:3], bool)
    named = [frame for frame in fill if frame != "blank"]
    if not all(isinstance(frame, Integral) and 0 <= frame < movie.sizes.t for frame in named):
        raise UserError(f"a frame to fill lies outside the movie's {movie.sizes.t} frames")
    if len(set(named)) == movie.sizes.t:
        raise UserError("filling every frame leaves none to compute from")
    replace[named] = True
    if "blank" in fill:
        for t, z in np.ndindex(*movie.sizes[:2]):
            replace[t, z] |= is_blank(movie.read(t, z))
    return replace


def _swapped(movie: Movie) -> Movie:
    """With T and Z exchanged, and no times."""
    return dataclasses.replace(
        movie,
        read=lambda t, z: movie.read(z, t),
        sizes=movie.sizes._replace(t=movie.sizes.z, z=movie.sizes.t),
        computed=None if movie.computed is None else movie.computed.swapaxes(0, 1),
        times=None,
        interval=None,
    )


def _unreadable(t: int, z: int) -> np.ndarray:
    raise TypeError("a job's result is made by its frames()")
