"""Streams a movie through an estimator, holding only a few frames at a time."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from wcell_tf.inference.estimator import Estimator
from wcell_tf.inference.pixels import Planes, planes_of, to_dtype, to_float
from wcell_tf.inference.runners import batch_size
from wcell_tf.inference.timeline import Step, Timeline, steps
from wcell_tf.movies import Movie

HELD_PIXELS = 2**23  # new pixels that one step may hold
MOST_TIMES = 16

T = TypeVar("T")
ErrorModel = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (signs of error, their channels) -> expected error


class Frame(NamedTuple):
    t: int
    z: int
    pixels: np.ndarray  # C x H x W
    error: np.ndarray | None


Loaded = tuple[Step, list[Planes]]
Output = tuple[np.ndarray, np.ndarray | None]


def stream(
    movie: Movie, timeline: Timeline, usable: np.ndarray, estimator: Estimator, errors: ErrorModel | None = None
) -> Iterator[Frame]:
    """Every output frame, one Z after another. `usable` (T x Z x C) marks the planes to compute from."""
    read = functools.lru_cache(6)(movie.read)
    for _, lanes in itertools.groupby(range(movie.sizes.z), lambda z: usable[:, z].tobytes()):
        depths = list(lanes)
        # Channels that were measured at the same times go through together.
        masks, membership = np.unique(usable[:, depths[0]].T, axis=0, return_inverse=True)
        groups = [np.flatnonzero(membership.ravel() == group) for group in range(len(masks))]
        streams = [
            _outputs(
                prefetched(_batches(movie, read, timeline, mask, depths, channels, bool(errors))),
                channels,
                estimator,
                errors,
            )
            for mask, channels in zip(masks, groups, strict=True)
        ]
        order = np.argsort(np.concatenate(groups))
        places = ((t, z) for z in depths for t in range(len(timeline.times)))
        for (t, z), *parts in zip(places, *streams, strict=True):
            pixels, error = zip(*parts, strict=True)
            yield Frame(t, z, np.concatenate(pixels)[order], np.concatenate(error)[order] if errors else None)


def prefetched(items: Iterator[T], ahead: int = 1) -> Generator[T]:
    """Makes the next items in a thread while the caller uses this one."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(ahead))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(
    movie: Movie,
    read: Callable[[int, int], np.ndarray],
    timeline: Timeline,
    mask: np.ndarray,
    depths: list[int],
    channels: np.ndarray,
    with_errors: bool,
) -> Iterator[list[Loaded]]:
    """Steps with their frames, in runs whose gaps have equally many times and together fill one call."""
    load = functools.lru_cache(6)(lambda t, z: planes_of(read(t, z)[channels]))
    pixels = len(channels) * movie.sizes.y * movie.sizes.x
    most_times = min(MOST_TIMES, max(1, HELD_PIXELS // pixels // (8 if with_errors else 1)))
    batch: list[Loaded] = []
    gaps = times = 0
    for z in depths:
        for step in steps(timeline, mask, most_times):
            if step.t and gaps and len(step.t) != times:
                yield batch
                batch, gaps = [], 0
            batch.append((step, [load(t, z) for t in step.frames]))
            gaps, times = gaps + bool(step.t), len(step.t) or times
            room = batch_size(pixels * max(1, times))
            if gaps >= room or len(batch) > 4 * room:
                yield batch
                batch, gaps = [], 0
    yield batch


def _outputs(
    batches: Iterator[list[Loaded]], channels: np.ndarray, estimator: Estimator, errors: ErrorModel | None
) -> Iterator[Output]:
    for batch in batches:
        computed = _computed([loaded for loaded in batch if loaded[0].t], channels, estimator, errors)
        for step, window in batch:
            if step.t:
                yield from itertools.islice(computed, len(step.t))
            else:
                yield window[0].raw, np.zeros(window[0].raw.shape, "float32") if errors else None


def _computed(
    gaps: list[Loaded], channels: np.ndarray, estimator: Estimator, errors: ErrorModel | None
) -> Iterator[Output]:
    frames, offsets = to_float([window for _, window in gaps])
    new, signs = estimator(frames, np.array([step.t for step, _ in gaps]), evidence=bool(errors))
    del frames
    for index, (step, (_, first, last, _)) in enumerate(gaps):
        for moment in range(len(step.t)):
            pixels = to_dtype(new[index, :, moment], None if offsets is None else offsets[index], first.raw.dtype)
            error = errors(signs[index, :, moment], channels) if errors and signs is not None else None
            for array, missing in itertools.product((pixels, error), (first.missing, last.missing)):
                if array is not None and missing is not None:
                    array[missing] = np.nan
            yield pixels, error
