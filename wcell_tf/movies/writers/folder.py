"""A folder of frames, `t000.tif` or `t000_z000.tif`. Each holds its channels, calibration and marks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wcell_tf.movies.frame_list import FRAME_LIST, read_frame_list, write_frame_list
from wcell_tf.movies.movie import Movie
from wcell_tf.movies.writers import IMAGEJ, OME_TIFF, Write, visible_names


@contextmanager
def create(path: Path, movie: Movie) -> Iterator[Write]:
    row = IMAGEJ if IMAGEJ.holds(movie) else OME_TIFF
    per_plane = {"computed": movie.computed, "missing": movie.missing, "captions": movie.plane_captions}
    t_digits, z_digits = (max(3, len(str(size - 1))) for size in movie.sizes[:2])

    def name(t: int, z: int) -> str:
        return f"t{t:0{t_digits}}" + (f"_z{z:0{z_digits}}" if movie.sizes.z > 1 else "") + row.endings[0]

    def write(t: int, z: int, frame: np.ndarray) -> None:
        own: dict[str, Any] = {key: None if held is None else held[t, None, z, None] for key, held in per_plane.items()}
        single = replace(
            movie,
            sizes=movie.sizes._replace(t=1, z=1),
            times=None if movie.times is None else movie.times[t : t + 1],
            info=movie.info if t == z == 0 else "",  # it can be larger than a frame
            **own,
        )
        with row.load().create(path / name(t, z), single) as write_single:
            write_single(0, 0, frame)

    path.mkdir()
    yield write
    write_frame_list(path, (name(t, z) for t, z in np.ndindex(movie.sizes[:2])))


def is_own_output(path: Path) -> bool:
    listed = read_frame_list(path)
    return bool(listed) and visible_names(path) <= {FRAME_LIST, *listed}
