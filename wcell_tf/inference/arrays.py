"""Interpolation of NumPy and Dask arrays, whose axes may come in any order."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.estimator import Estimator
from wcell_tf.inference.job import Job, plan
from wcell_tf.inference.timeline import check_factor
from wcell_tf.movies import Movie, Sizes


class Layout:
    """Rearranges an array as (along, every independent axis..., channel, Y, X), and back."""

    def __init__(self, axes: str, shape: tuple[int, ...], along: str) -> None:
        axes = axes.upper()
        if (
            len(axes) != len(shape)
            or len(set(axes)) != len(axes)
            or not axes.isalpha()
            or not set(along + "YX") <= set(axes)
        ):
            raise UserError(
                f"axes must name each of the array's {len(shape)} axes once, with {along}, Y and X; got {axes!r}"
            )
        self.rgb = "S" in axes
        self.channel = "S" if self.rgb else "C" if "C" in axes else ""
        independent = [axis for axis in axes if axis not in along + self.channel + "YX"]
        self.order = [axes.index(axis) for axis in (along, *independent, *self.channel, "Y", "X")]

    def arrange(self, array: Any) -> Any:
        arranged = array.transpose(self.order)
        return arranged if self.channel else arranged[..., None, :, :]

    def restore(self, arranged: Any) -> Any:
        return (arranged if self.channel else arranged[..., 0, :, :]).transpose(np.argsort(self.order).tolist())

    def movie(self, arranged: np.ndarray) -> Movie:
        if arranged.dtype.kind not in "iuf" or not arranged.size:
            raise UserError(f"cannot interpolate a {arranged.dtype} array of {arranged.size} values")
        lanes, dtype = arranged.shape[1:-3], arranged.dtype.newbyteorder("=")
        sizes = Sizes(len(arranged), math.prod(lanes), *arranged.shape[-3:])
        return Movie(
            lambda t, z: np.asarray(arranged[t, *np.unravel_index(z, lanes)], dtype), sizes, dtype, rgb=self.rgb
        )


def collect(job: Job, estimator: Estimator) -> np.ndarray:
    """The whole result, as T x Z x C x Y x X."""
    result = np.empty(job.result.sizes, job.result.dtype)
    for frame in job.frames(estimator):
        result[frame.t, frame.z] = frame.pixels
    return result


def interpolate_lazily(array: Any, layout: Layout, factor: int, estimator: Estimator) -> Any:
    """One task for each chunk of time and of the independent axes. It reads its neighbours' nearest frames too."""
    import dask.array

    check_factor(factor)
    arranged = layout.arrange(array)
    length = len(arranged)
    if length < 2:
        raise UserError("interpolation needs at least two frames")
    estimator = dataclasses.replace(estimator, job_pixels=arranged.size // length * (length - 1) * (factor - 1))
    whole = dict.fromkeys((0, *range(arranged.ndim - 3, arranged.ndim)), -1)
    edges = sorted({0, *np.minimum(np.cumsum(arranged.chunks[0]), length - 1).tolist()})
    pieces = []
    for start, stop in zip(edges, edges[1:], strict=False):
        first = max(0, start - 1)
        wanted = slice((start - first) * factor, (stop - first) * factor + (stop == length - 1))
        piece = arranged[first : stop + 2].rechunk(whole)
        task = functools.partial(_interpolate_chunk, layout=layout, factor=factor, wanted=wanted, estimator=estimator)
        chunks = ((wanted.stop - wanted.start,), *piece.chunks[1:])
        pieces.append(
            piece.map_blocks(task, chunks=chunks, meta=np.empty((0,) * piece.ndim, array.dtype.newbyteorder("=")))
        )
    return layout.restore(dask.array.concatenate(pieces))


def _interpolate_chunk(
    chunk: np.ndarray, layout: Layout, factor: int, wanted: slice, estimator: Estimator
) -> np.ndarray:
    job = plan(layout.movie(chunk), factor)
    timeline = job.timeline.only(wanted)
    result = dataclasses.replace(job.result, sizes=job.result.sizes._replace(t=len(timeline.times)))
    return collect(dataclasses.replace(job, timeline=timeline, result=result), estimator).reshape(-1, *chunk.shape[1:])
