"""The table of input formats. Each module has `read(path) -> list[Stack]`."""

from pathlib import Path

from wcell_tf.errors import UserError
from wcell_tf.movies.extras import load_format
from wcell_tf.movies.stack import Stack

READERS = {
    "tiff": (".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf", ".tf8", ".stk", ".lsm"),
    "ome_tiff": (".companion.ome",),
    "picture": (".png", ".jpg", ".jpeg", ".bmp"),
    "nd2": (".nd2",),
    "lif": (".lif",),
    "czi": (".czi",),
}
ZARR_ENDINGS = (".ome.zarr", ".zarr")


def reader_for(path: Path) -> str | None:
    """The module for a file, by its ending."""
    return next((module for module, endings in READERS.items() if path.name.lower().endswith(endings)), None)


def is_zarr(path: Path) -> bool:
    named = path.name.lower().endswith(ZARR_ENDINGS) and path.is_dir()
    return named or any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def read_stacks(path: Path) -> list[Stack]:
    if path.is_dir():
        module = "ome_zarr" if is_zarr(path) else "folder"
    elif path.stat().st_size == 0:
        raise UserError("the file is empty")
    elif (by_ending := reader_for(path)) is None:
        raise UserError("it is not an image format that wcell_tf reads (TIFF, STK, LSM, ND2, LIF, CZI, OME-Zarr)")
    else:
        module = by_ending
    return load_format(f"readers.{module}").read(path)
