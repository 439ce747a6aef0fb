"""Uncompressed TIFF pages in TZC order: the headers first, then each frame straight into its place."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from wcell_tf.movies.movie import Movie
from wcell_tf.movies.writers import Write

CLASSIC_TIFF_BYTES = 2**32 - 2**25  # what 32-bit offsets reach, less room for the first header


def pixel_bytes(movie: Movie) -> int:
    return math.prod(movie.sizes) * movie.dtype.itemsize


def outgrows_classic_tiff(movie: Movie, text_bytes: int) -> bool:
    page_headers = 256 * math.prod(movie.sizes[:3])
    return pixel_bytes(movie) + page_headers + text_bytes > CLASSIC_TIFF_BYTES


def resolution(size: float) -> tuple[int, int]:
    """Pixels a unit as a TIFF rational, in 31 bits because some readers take the terms as signed."""
    smaller = Fraction(min(size, 1 / size)).limit_denominator(2**31 - 1)
    terms = max(smaller.numerator, 1), smaller.denominator
    return terms if size >= 1 else terms[::-1]


@contextmanager
def create_pages(
    path: Path, movie: Movie, *, packed: bool, bigtiff: bool = False, one_header: bool = False, **tags: Any
) -> Iterator[Write]:
    """`packed` puts a frame's channels on one page, as colour samples. `tags` go to tifffile."""
    t, z, c, y, x = movie.sizes
    dtype = movie.dtype.newbyteorder("<")
    pages, page = (t * z, (y, x, c)) if packed else (t * z * c, (y, x))
    with tifffile.TiffWriter(path, bigtiff=bigtiff, byteorder="<", ome=False, shaped=False) as tiff:
        start, _ = tiff.write(  # type: ignore[misc]
            shape=(1 if one_header else pages, *page),
            dtype=dtype,
            metadata=None,
            software="wcell_tf",
            returnoffset=True,
            **{"photometric": "rgb" if packed else "minisblack", **tags},
        )
    with path.open("r+b") as file:

        def write(at_t: int, at_z: int, frame: np.ndarray) -> None:
            file.seek(start + (at_t * z + at_z) * frame.nbytes)
            file.write(np.ascontiguousarray(np.moveaxis(frame, 0, -1) if packed else frame, dtype).data)

        yield write
        file.flush()
        os.fsync(file.fileno())
