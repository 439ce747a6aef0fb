"""Lays Stacks of one shape side by side along new axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wcell_tf.movies.stack import Stack


def join(parts: Sequence[Stack], axes: str, shape: tuple[int, ...]) -> Stack:
    """`parts` are in the C order of `shape`. The first one's metadata stands for all."""
    first, reads = parts[0], [part.read for part in parts]
    blocks = first.shape[: first.outer]

    def read(index: tuple[int, ...]) -> np.ndarray:
        return reads[np.ravel_multi_index(index[: len(shape)], shape)](index[len(shape) :])

    def gathered(field: str, missing: Any, dtype: type) -> np.ndarray | None:
        values = [getattr(part, field) for part in parts]
        if all(value is None for value in values):
            return None
        filled: list[np.ndarray] = [
            np.broadcast_to(missing if value is None else value, blocks).astype(dtype) for value in values
        ]
        return np.stack(filled).reshape(shape + blocks)

    return replace(
        first,
        axes=axes + first.axes,
        shape=shape + first.shape,
        outer=len(shape) + first.outer,
        read=read,
        stamps=gathered("stamps", np.nan, float),
        marks=gathered("marks", "", object),
        captions=gathered("captions", "", object),
    )
