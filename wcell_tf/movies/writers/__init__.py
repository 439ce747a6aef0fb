"""The table of output formats.

Each module has `create(path, movie)`, a context manager that yields a Write. One that writes a folder also has
`is_own_output(path)`.
"""

import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.movies.extras import load_format
from wcell_tf.movies.movie import Movie

Write = Callable[[int, int, np.ndarray], None]


class Format(NamedTuple):
    name: str
    module: str
    endings: tuple[str, ...]
    dtypes: tuple[str, ...] | None  # None for any
    is_folder: bool = False

    def holds(self, movie: Movie) -> bool:
        return self.dtypes is None or movie.dtype.name in self.dtypes

    def load(self) -> ModuleType:
        return load_format(f"writers.{self.module}")


# ImageJ opens other types too, but converts them and changes their values.
IMAGEJ = Format("ImageJ TIFF", "imagej", (".tif", ".tiff"), ("uint8", "uint16", "int16", "float32"))
OME_TIFF = Format(
    "OME-TIFF",
    "ome_tiff",
    (".ome.tif", ".ome.tiff"),
    ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"),
)
OME_ZARR = Format("OME-Zarr", "ome_zarr", (".ome.zarr", ".zarr"), None, is_folder=True)
FOLDER = Format("A folder of frames", "folder", ("",), OME_TIFF.dtypes, is_folder=True)
FORMATS = (IMAGEJ, OME_TIFF, OME_ZARR, FOLDER)  # the most widely read first


def format_for(path: Path) -> Format:
    """By the name's ending. A dot within a name, as in `drug_0.5uM`, starts none."""
    by_ending = {ending: row for row in FORMATS for ending in row.endings}
    if row := by_ending.get("".join(path.suffixes[-2:]).lower()) or by_ending.get(path.suffix.lower()):
        return row
    if path.is_dir() or not re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]{1,4}", path.suffix):
        return FOLDER
    choices = ", ".join(row.endings[0] for row in FORMATS if row.endings[0])
    raise UserError(f"cannot write {path}: end the name in {choices}, or give it no ending for a folder of frames")


def visible_names(folder: Path) -> set[str]:
    """What is in a folder, without the hidden files that file managers leave."""
    return {entry.name for entry in folder.iterdir() if entry.is_dir() or not entry.name.startswith(".")}
