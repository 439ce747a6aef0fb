"""Turns a Stack whose axes are all named into Movies, one a position."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.movies.movie import Movie, Sizes
from wcell_tf.movies.stack import Stack, check_size
from wcell_tf.movies.timing import Timing, settle_timing


def assemble(stack: Stack) -> Iterator[Movie]:
    dtype = np.dtype(stack.dtype).newbyteorder("=")
    if dtype.kind not in "uif" or dtype.itemsize > 8:
        raise UserError(f"pixels of type {dtype} cannot be interpolated; convert them to integers or floats")
    check_size(stack.axes, stack.shape, dtype.itemsize)
    sizes = Sizes(*(math.prod(_sizes(stack, letters)) for letters in ("T", "Z", "CS", "Y", "X")))
    for position in np.ndindex(*_sizes(stack, "P")):
        stated = Movie(partial(_read_frame, stack, position, sizes, dtype), sizes, dtype, **stack.metadata)
        yield _settled(stated, stack, position)


def _settled(stated: Movie, stack: Stack, position: tuple[int, ...]) -> Movie:
    """Drops what the file states about axes that it does not have, and adds what it holds for each plane."""
    sizes = stated.sizes
    stamps, marks, captions = (
        _by_plane(values, stack, position, sizes) for values in (stack.stamps, stack.marks, stack.captions)
    )
    timing = Timing(None, None)
    if sizes.t > 1:
        timing = settle_timing(stated.interval, None if stamps is None else _frame_stamps(stamps))
    notes = stack.notes + timing.notes
    computed = missing = None
    if marks is not None and marks.any():
        computed, missing = marks == "computed", marks == "missing"
    elif stated.provenance:
        notes += ("this movie holds computed frames, but the marks that tell which are gone; use the original",)
    numbers = [f"p{index}" for index, size in zip(position, _sizes(stack, "P"), strict=True) if size > 1]
    return replace(
        stated,
        rgb=sizes.c in (3, 4) and stack.metadata.get("rgb", _sizes(stack, "S") == [sizes.c]),
        channels=stated.channels if len(stated.channels) == sizes.c else (),
        z_step_um=stated.z_step_um if sizes.z > 1 else None,
        name="_".join(filter(None, [stated.name, *numbers])),
        interval=timing.interval,
        times=timing.times,
        computed=computed,
        missing=missing,
        captions=captions,
        notes=notes,
        sources=stack.files,
    )


def _frame_stamps(stamps: np.ndarray) -> np.ndarray:
    """The stamps of the first slice and channel that has one in every frame."""
    planes = stamps.reshape(len(stamps), -1).astype(float)
    return planes[:, np.isfinite(planes).all(axis=0).argmax()].copy()


def _places(axes: str, letters: str) -> list[int]:
    return [i for letter in letters for i, axis in enumerate(axes) if axis == letter]


def _sizes(stack: Stack, letters: str) -> list[int]:
    return [int(stack.shape[i]) for i in _places(stack.axes, letters)]


def _by_plane(values: np.ndarray | None, stack: Stack, position: tuple[int, ...], sizes: Sizes) -> np.ndarray | None:
    """One value a block, rearranged as T x Z x C."""
    if values is None:
        return None
    by_pixel = np.broadcast_to(values.reshape(values.shape + (1,) * (len(stack.axes) - stack.outer)), stack.shape)
    ordered = by_pixel.transpose(_places(stack.axes, "PTZCSYX"))
    return np.array(ordered[position][..., 0, 0]).reshape(sizes[:3])


def _read_frame(stack: Stack, position: tuple[int, ...], sizes: Sizes, dtype: np.dtype, t: int, z: int) -> np.ndarray:
    if not (0 <= t < sizes.t and 0 <= z < sizes.z):
        raise IndexError(f"no frame at t={t}, z={z} in {sizes}")
    fixed = dict(zip(_places(stack.axes, "P"), position, strict=True))
    fixed |= dict.fromkeys(_places(stack.axes, "T"), int(t)) | dict.fromkeys(_places(stack.axes, "Z"), int(z))
    frame = np.empty(_sizes(stack, "CSYX"), dtype)
    in_file_order = frame.transpose(np.argsort(_places(stack.axes, "CSYX")))
    inner = tuple(fixed.get(i, slice(None)) for i in range(stack.outer, len(stack.axes)))
    for index in itertools.product(*([fixed[i]] if i in fixed else range(stack.shape[i]) for i in range(stack.outer))):
        target = tuple(entry for i, entry in enumerate(index) if i not in fixed)
        in_file_order[target] = stack.read(index)[inner]
    return frame.reshape(sizes[2:])
