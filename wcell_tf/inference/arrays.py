"""Arrays in and out. An array is one Movie for each entry of its independent axes, such as positions."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.interpolated import InterpolatedMovie
from wcell_tf.movies import Movie, from_array

Interpolate = Callable[[Movie, int], InterpolatedMovie]  # takes a movie, and how many there are


class Layout:
    """Rearranges an array as (independent axes..., T, Z, channels, Y, X), and back."""

    def __init__(self, axes: str, shape: tuple[int, ...], along: str) -> None:
        axes = axes.upper()
        if not (len(set(axes)) == len(axes) == len(shape) and axes.isalpha() and set(along + "YX") <= set(axes)):
            raise UserError(
                f"axes must name each of the array's {len(shape)} axes once, with {along}, Y and X; got {axes!r}"
            )
        if not math.prod(shape):
            raise UserError(f"cannot interpolate an array of shape {shape}, which holds no values")
        self.movie_axes = "TZSYX" if "S" in axes else "TZCYX"
        independent = [axis for axis in axes if axis not in self.movie_axes]
        self.movies = tuple(shape[axes.index(axis)] for axis in independent)
        arranged = [*independent, *self.movie_axes]
        self.order = [axes.index(axis) for axis in arranged if axis in axes]
        self.present = [axis in axes for axis in arranged]

    def arrange(self, array: Any) -> Any:
        return array.transpose(self.order)[tuple(slice(None) if present else None for present in self.present)]

    def restore(self, arranged: Any) -> Any:
        squeezed = arranged[tuple(slice(None) if present else 0 for present in self.present)]
        return squeezed.transpose(np.argsort(self.order).tolist())


def interpolate_array(array: np.ndarray, layout: Layout, interpolate: Interpolate) -> np.ndarray:
    arranged, result = layout.arrange(array), None
    for index in np.ndindex(layout.movies):
        slow = interpolate(from_array(arranged[index], layout.movie_axes), math.prod(layout.movies))
        if result is None:
            result = np.empty((*layout.movies, *slow.sizes), slow.dtype)
        for t, z, frame in slow.frames():
            result[*index, t, z] = frame
    return layout.restore(result)


def interpolate_dask(array: Any, layout: Layout, along: str, factor: int, interpolate: Interpolate) -> Any:
    """Reads nothing now. One task will plan each movie, and one will make each chunk of time."""
    import dask.array

    arranged = layout.arrange(array)
    frames, slices, *frame_shape = arranged.shape[-5:]
    if (slices if along == "Z" else frames) < 2:
        raise UserError(f"interpolation needs at least two frames along {along}")
    # A chunk makes the new frames that follow its own, for which it needs one frame before them and two after.
    step, slices, context = (1, (slices - 1) * factor + 1, (0, 0)) if along == "Z" else (factor, slices, (1, 2))
    edges = [0, *np.cumsum(arranged.chunks[-5]).tolist()]
    dtype, movies = array.dtype.newbyteorder("="), []
    for index in np.ndindex(layout.movies):
        movie = arranged[index]
        planned = dask.delayed(partial(_planned, partial(from_array, movie, layout.movie_axes), interpolate))
        slow, chunks = planned(math.prod(layout.movies)), []
        for start, stop in itertools.pairwise(edges):
            first, outputs = max(0, start - context[0]), range(start * step, min(stop * step, (frames - 1) * step + 1))
            chunk = dask.delayed(_chunk)(slow, movie[first : stop + context[1]], first, outputs)
            chunks.append(dask.array.from_delayed(chunk, (len(outputs), slices, *frame_shape), dtype))
        movies.append(dask.array.concatenate(chunks))
    for size in reversed(layout.movies):
        movies = [dask.array.stack(movies[start : start + size]) for start in range(0, len(movies), size)]
    return layout.restore(movies[0])


def _planned(open_movie: Callable[[], Movie], interpolate: Interpolate, movies: int) -> InterpolatedMovie:
    return interpolate(open_movie(), movies).ready()


def _chunk(slow: InterpolatedMovie, pixels: np.ndarray, first: int, outputs: range) -> np.ndarray:
    """`pixels` are the input's frames from `first` on. The few others that a job may need, it asks Dask for."""
    plan = slow.reader.plan

    def read(t: int, z: int) -> np.ndarray:
        frame, depth = (z, t) if plan.along == "Z" else (t, z)
        if not first <= frame < first + len(pixels):
            return plan.source.read(t, z)
        return np.asarray(pixels[frame - first, depth], slow.dtype)

    return slow.block(outputs, read)
