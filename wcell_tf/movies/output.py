"""The one way out: refuses a bad output before the long work, then writes it frame by frame."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.movies.atomic import atomic_output, staging_folder, writing
from wcell_tf.movies.movie import Movie
from wcell_tf.movies.writers import FORMATS, Format, Write, format_for

BYTES_A_PAGE = 512  # a generous share of the headers and labels


def default_suffix(movie: Movie) -> str:
    """The ending of the most widely read format that can hold the movie."""
    return next(row.endings[0] for row in FORMATS if row.holds(movie))


def check_output(path: str | os.PathLike[str], movie: Movie, *, overwrite: bool) -> None:
    """Raises a UserError if `movie` cannot or must not be written to `path`. Makes the parent folders."""
    path = Path(path)
    row = format_for(path)
    if not row.holds(movie):
        raise UserError(
            f"{row.name} cannot hold {movie.dtype} pixels; end the output's name in {default_suffix(movie)}"
        )
    row.load()
    with writing(path):
        _check_inputs_are_safe(path, movie)
        _check_replaceable(path, row, overwrite)
    with staging_folder(path) as staging:
        free = shutil.disk_usage(staging).free
    needed = math.prod(movie.sizes[:3]) * (math.prod(movie.sizes[3:]) * movie.dtype.itemsize + BYTES_A_PAGE)
    if needed > free:
        space = f"{needed / 1e6:,.1f} MB of space needed, {free / 1e6:,.1f} MB free"
        raise UserError(f"cannot write {path}: the disk is too full ({space})")


@contextmanager
def create_movie(path: str | os.PathLike[str], movie: Movie, *, overwrite: bool) -> Iterator[Write]:
    """Yields `write(t, z, frame)`, to be called once a CYX frame in any order. `movie` only describes the output."""
    path = Path(path)
    check_output(path, movie, overwrite=overwrite)
    row = format_for(path)
    written = np.zeros(movie.sizes[:2], bool)
    with atomic_output(path) as temporary:
        with row.load().create(temporary, movie) as write_frame:

            def write(t: int, z: int, frame: np.ndarray) -> None:
                if not (0 <= t < movie.sizes.t and 0 <= z < movie.sizes.z):
                    raise IndexError(f"no frame at t={t}, z={z} in {movie.sizes}")
                if frame.shape != movie.sizes[2:] or frame.dtype != movie.dtype:
                    raise ValueError(f"expected {movie.dtype} {movie.sizes[2:]}, got {frame.dtype} {frame.shape}")
                with writing(path):
                    write_frame(int(t), int(z), frame)
                written[t, z] = True

            yield write
        if not written.all():
            raise RuntimeError(f"{np.count_nonzero(~written)} frames of {path} were never written")
        # Hours may have passed since the first look.
        _check_replaceable(path, row, overwrite)


def _check_inputs_are_safe(path: Path, movie: Movie) -> None:
    output = path.resolve()
    for source in map(Path.resolve, movie.sources):
        if output.exists() and source.exists() and output.samefile(source):
            raise UserError(f"the output {path} is the input; choose another name")
        if source.is_relative_to(output):
            raise UserError(f"the output {path} contains the input; choose another name")
        if output.is_relative_to(source):
            raise UserError(f"the output {path} lies inside the input {source}; choose another place")


def _check_replaceable(path: Path, row: Format, overwrite: bool) -> None:
    if path.is_dir():
        if not row.is_folder:
            raise UserError(f"the output {path} is a folder; choose another name")
        if not any(path.iterdir()):
            return
        if not row.load().is_own_output(path):
            raise UserError(f"the folder {path} holds files that wcell_tf did not write, so it is never replaced")
    elif path.exists() and not path.is_file():
        raise UserError(f"the output {path} is not an ordinary file; choose another name")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; pass --overwrite to replace it")
