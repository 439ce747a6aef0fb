"""A user's label masks, matched to the planes of their movie."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from skimage import measure

from wcell_tf.errors import UserError
from wcell_tf.movies import Movie, from_array, open_movies

ReadLabels = Callable[[int, int], np.ndarray]  # (t, z) -> H x W integers


def open_labels(labels: Any, movie: Movie, along: str) -> ReadLabels:
    """From a path, a Movie or an array: one mask for all planes, or one for each frame, each slice or each plane.

    The result takes the axis `along` first.
    """
    if isinstance(labels, str | os.PathLike):
        labels = open_movies(labels)[0]
    elif not isinstance(labels, Movie):
        array = np.asarray(labels)
        labels = from_array(array.astype("uint8") if array.dtype == bool else array, "TZYX"[-max(2, array.ndim) :])
    frames, slices = movie.sizes[:2]
    strides = {slices: (0, 1), frames: (1, 0), frames * slices: (slices, 1), 1: (0, 0)}
    count = labels.sizes.t * labels.sizes.z
    if labels.sizes[2:] != (1, *movie.sizes[3:]) or count not in strides:
        raise UserError(
            f"the labels have shape {labels.shape}, which does not fit the movie's {movie.axes} {movie.shape}: "
            "give one mask of its height and width, or one for each frame"
        )

    def read(t: int, z: int) -> np.ndarray:
        plane = int(np.dot(strides[count], (z, t) if along == "Z" else (t, z)))
        mask = labels.read(*divmod(plane, labels.sizes.z))[0]
        if not np.all((mask >= 0) & (np.floor(mask) == mask)):
            raise UserError("the labels must be whole numbers: 0 for the background, and one number for each object")
        return mask.astype("int64")

    return read


def separated(masks: np.ndarray) -> np.ndarray:
    """T x H x W masks with a number for each object, where they came with one number for all."""
    return measure.label(masks) if np.unique(masks[masks > 0]).size == 1 else masks
