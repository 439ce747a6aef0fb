"""Picks a bounded part of a movie, and cuts it into runs of measured, evenly spaced frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wcell_tf.inference.holdout import best_window
from wcell_tf.inference.survey.intruders import finite
from wcell_tf.movies import Movie
from wcell_tf.movies.skipped import is_blank
from wcell_tf.movies.timing import even_runs
from wcell_tf.workflows.check.masks import ReadLabels, separated

CLIPS = 3  # the start, the middle and the end
SHORTEST_CLIP = 17  # two gaps at factor 8
LONGEST_CLIP = 65
MOST_PIXELS = CLIPS * SHORTEST_CLIP * 512 * 512
MOST_PLANES = 1000  # bounds the work on tiny frames
MOST_CHANNELS = 16


@dataclass(frozen=True)
class Run:
    """Three or more frames of the channels that were measured in all of them."""

    z: int
    frames: np.ndarray
    step: float  # in seconds where the movie has a clock, else in frames
    corner: tuple[int, int]
    channels: np.ndarray
    pixels: np.ndarray  # T x C x H x W
    labels: np.ndarray | None  # T x H x W


@dataclass(frozen=True)
class Sample:
    runs: list[Run]
    whole: bool  # nothing was left out to save time
    notes: list[str]  # what was left out for other reasons


def sample(movie: Movie, labels: ReadLabels | None = None) -> Sample:
    channels = min(movie.sizes.c, MOST_CHANNELS)
    measured = movie.measured[:, :, :channels]
    frames = np.flatnonzero(measured.any((1, 2)))
    shape = _field(movie, channels * min(len(frames) * movie.sizes.z, CLIPS * SHORTEST_CLIP))
    allowed = min(MOST_PLANES, MOST_PIXELS // math.prod(shape)) // channels
    clock = movie.clock
    runs: list[Run] = []
    notes = dict.fromkeys([] if measured.all() else ["missing and computed frames were left out"])
    for z, clip in _clips(frames, movie.sizes.z, allowed) if len(frames) >= 3 else ():
        top, left = _busiest_corner(movie, labels, clip, z, shape)
        window = np.s_[..., top : top + shape[0], left : left + shape[1]]
        pixels = np.stack([movie.read(t, z)[:channels][window].copy() for t in clip])
        masks = labels and separated(np.stack([labels(t, z)[window].copy() for t in clip]))
        usable = measured[clip, z] & ~np.array([is_blank(frame) for frame in pixels])
        if np.any(usable.any(0) & measured[clip, z] & ~usable):
            notes["blank frames were left out"] = None
        for pattern in np.unique(usable.T, axis=0):
            members = np.flatnonzero(np.all(pattern == usable.T, axis=1))
            pieces = even_runs(np.flatnonzero(pattern), clock[clip])
            if len(pieces) > 1:
                notes["no frame was restored across a pause or a missing frame"] = None
            for piece in (piece for piece in pieces if len(piece) >= 3):
                step = float(np.median(np.diff(clock[clip[piece]])))
                part = None if masks is None else masks[piece]
                runs.append(Run(z, clip[piece], step, (top, left), members, pixels[piece][:, members], part))
    whole = (channels, *shape) == movie.sizes[2:] and len(frames) * movie.sizes.z <= allowed
    return Sample(runs, whole, list(notes))


def _field(movie: Movie, planes: int) -> tuple[int, int]:
    """The height and width, as near to square as they can be, at which that many planes fit."""
    area = MOST_PIXELS // max(planes, 1)
    height = min(movie.sizes.y, max(math.isqrt(area), area // movie.sizes.x))
    return height, min(movie.sizes.x, area // height)


def _clips(frames: np.ndarray, depth: int, allowed: int) -> Iterator[tuple[int, np.ndarray]]:
    """Slices, each with consecutive entries of `frames`: `allowed` at most in all, spread over time and depth."""
    if len(frames) * depth <= allowed:
        yield from ((z, frames) for z in range(depth))
        return
    length = min(len(frames), LONGEST_CLIP, (allowed // CLIPS - 1) // 8 * 8 + 1)
    slices = min(depth, allowed // length)
    each = min(allowed // length // slices, len(frames) // length)
    last = len(frames) - length
    for index in range(slices):
        starts = np.linspace(0, last, each) if each > 1 else [last * index / max(slices - 1, 1)]
        yield from ((int((index + 0.5) * depth / slices), frames[int(start) :][:length]) for start in starts)


def _busiest_corner(
    movie: Movie, labels: ReadLabels | None, clip: np.ndarray, z: int, shape: tuple[int, int]
) -> tuple[int, int]:
    """Of the window with the most labelled pixels or the most change, so that empty ground cannot pass the check."""
    if shape == movie.sizes[3:]:
        return 0, 0
    if labels:
        return best_window(labels(clip[0], z) > 0, shape)
    first, last = (finite(movie.read(t, z)[:MOST_CHANNELS]) for t in (clip[0], clip[-1]))
    changes = (np.square(after.astype(float) - before) for before, after in zip(first, last, strict=True))
    return best_window(np.asarray(sum(change / (change.mean() or 1) for change in changes)), shape)
