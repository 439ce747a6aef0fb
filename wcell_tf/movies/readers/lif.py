"""Leica LIF. Planes are read by the strides in the file's XML, so that no handle stays open."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import liffile
import numpy as np

from wcell_tf.movies import units
from wcell_tf.movies.colours import ramp
from wcell_tf.movies.movie import Channel
from wcell_tf.movies.readers.guard import cut_short
from wcell_tf.movies.stack import Metadata, Stack, check_size

# By DimID. 5 and 9 are emission and excitation wavelength; the rest are tiles, rotations and loops.
_AXES = {1: "X", 2: "Y", 3: "Z", 4: "T", 5: "C", 9: "C"}
_COLOURS = {
    "Red": (255, 0, 0),
    "Green": (0, 255, 0),
    "Blue": (0, 0, 255),
    "Cyan": (0, 255, 255),
    "Magenta": (255, 0, 255),
    "Yellow": (255, 255, 0),
    "Gray": (255, 255, 255),
}


class _Dimension(NamedTuple):
    axis: str
    offsets: Sequence[int]  # of each entry, in bytes
    step: float | None = None  # seconds or micrometres

    @property
    def stride(self) -> int:
        return abs(self.offsets[1] - self.offsets[0]) if len(self.offsets) > 1 else 0


def read(path: Path) -> list[Stack]:
    with liffile.LifFile(path) as file:
        images = [image for image in file.images if isinstance(image, liffile.LifImage)]
        others = [image.name for image in file.images if not isinstance(image, liffile.LifImage)]
        notes = (f"left out the FLIM data, which cannot be read: {', '.join(others)}",) if others else ()
        return [_stack(image, path, notes) for image in images]


def _stack(image: liffile.LifImage, path: Path, notes: tuple[str, ...]) -> Stack:
    description = image.xml_element.findall("Data/Image/ImageDescription")[0]
    # ChannelTag is 1, 2, 3 for red, green, blue, which are stored in reverse; otherwise 0.
    channels = sorted(
        description.findall("Channels/*"), key=lambda entry: (int(entry.attrib["ChannelTag"]), _byte_offset(entry))
    )
    rgb = [entry.attrib["ChannelTag"] for entry in channels] == ["1", "2", "3"]
    columns, rows, outer = _plane_and_rest([_dimension(entry) for entry in description.findall("Dimensions/*")])
    outer.append(_Dimension("S" if rgb else "C", [_byte_offset(entry) for entry in channels]))
    outer.sort(key=lambda dimension: dimension.stride, reverse=True)
    axes = "".join(dimension.axis for dimension in outer) + "YX"
    shape = tuple(len(dimension.offsets) for dimension in (*outer, rows, columns))
    check_size(axes, shape)

    dtype, start = image.dtype, image.memory_block.offset
    plane_bytes = rows.offsets[-1] + columns.offsets[-1] + dtype.itemsize
    needed = sum(max(dimension.offsets[0], dimension.offsets[-1]) for dimension in outer) + plane_bytes
    if needed > min(image.memory_block.size, path.stat().st_size - start):
        raise cut_short(f"the pixels of {image.name!r} are incomplete")

    def read_plane(index: tuple[int, ...]) -> np.ndarray:
        offset = start + sum(dimension.offsets[i] for dimension, i in zip(outer, index, strict=True))
        data = np.fromfile(path, np.uint8, plane_bytes, offset=offset)
        return np.ndarray(shape[-2:], dtype, data, strides=(rows.stride, columns.stride))

    steps = {dimension.axis: dimension.step for dimension in outer}
    colours = (_COLOURS.get(entry.get("LUTName", "")) for entry in channels)
    metadata = Metadata(
        name=image.name,
        interval=steps.get("T"),
        pixel_um=units.pixel_size(rows.step, columns.step),
        z_step_um=steps.get("Z"),
        channels=tuple(Channel(lut=ramp(colour) if colour else None) for colour in colours),
    )
    stamps = _stamps(image.timestamps, axes[:-2], shape[:-2])
    return Stack(axes, shape, dtype, len(outer), read_plane, metadata, stamps, notes=notes)


def _byte_offset(entry: Element) -> int:
    return int(entry.attrib["BytesInc"])


def _dimension(entry: Element) -> _Dimension:
    size, stride = int(entry.attrib["NumberOfElements"]), max(_byte_offset(entry), 1)
    axis = _AXES.get(int(entry.attrib["DimID"]), "P")
    convert = units.seconds if axis == "T" else units.micrometres
    # Length runs from the first entry's centre to the last one's.
    step = convert(float(entry.attrib["Length"]) / (size - 1), entry.get("Unit")) if size > 1 else None
    return _Dimension(axis, range(0, size * stride, stride), step)


def _plane_and_rest(dimensions: list[_Dimension]) -> tuple[_Dimension, _Dimension, list[_Dimension]]:
    """Columns, rows and the other dimensions. The rows of an XZ scan are Z, and then its depth is Y."""
    columns = next(dimension for dimension in dimensions if dimension.axis == "X")
    rest = [dimension for dimension in dimensions if dimension is not columns and dimension.stride]
    spatial = [dimension for dimension in rest if dimension.axis in "YZ"]
    rows = min(spatial, key=lambda dimension: dimension.stride, default=_Dimension("Y", [0]))
    return columns, rows, [entry._replace(axis=entry.axis.replace("Y", "Z")) for entry in rest if entry is not rows]


def _stamps(clock: np.ndarray | None, axes: str, shape: tuple[int, ...]) -> np.ndarray | None:
    """The file has one stamp a plane, one for all the channels of a plane, or one a time point."""
    for shared in ("", "CS", "CSZP"):
        sizes = [1 if axis in shared else size for axis, size in zip(axes, shape, strict=True)]
        if clock is not None and len(clock) == math.prod(sizes):
            return ((clock - clock[0]) / np.timedelta64(1, "s")).reshape(sizes)
    return None
