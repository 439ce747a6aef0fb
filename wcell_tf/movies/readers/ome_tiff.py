"""OME-TIFF in one file or many. Any file of a set, or its companion, opens the whole set.

Planes are looked up here because tifffile fills missing ones with zeros, and loses a file that was renamed.
"""

import math
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import TiffFile, TiffPage

from wcell_tf.errors import UserError
from wcell_tf.movies.readers import ome_xml, tiff_pages
from wcell_tf.movies.readers.guard import cut_short, reading
from wcell_tf.movies.readers.presence import check_presence
from wcell_tf.movies.stack import Stack, check_size


class _Run(NamedTuple):
    """Consecutive pages of one file that are consecutive planes of an image."""

    first_page: int
    first_plane: int
    length: int | None  # None for all the file's pages


class _LastFile:
    """Keeps one file open, so that the hundreds of positions in it do not each list its pages anew."""

    def __init__(self) -> None:
        self._open: dict[Path, TiffFile] = {}

    def open(self, path: Path) -> TiffFile:
        if path not in self._open:
            self.close()
            self._open[path] = tiff_pages.open_tiff(path)
        return self._open[path]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    return _stacks(*_follow(ome_xml.parse(tiff.ome_metadata or ""), path))


def read(path: Path) -> list[Stack]:
    return _stacks(_xml_in(path), path)


def named_files(path: Path) -> set[Path]:
    """The files of the set that `path` belongs to, without opening them."""
    root, holder = _follow(_xml_in(path), path)
    data = root.findall("Image/Pixels/TiffData")
    alone = _is_alone(root)
    return {holder, *(_file_of(entry, root, holder, alone) for entry in data)}


def _xml_in(path: Path) -> Element:
    if path.suffix.lower() == ".ome":
        return ome_xml.parse(path.read_bytes())
    with tiff_pages.open_tiff(path) as tiff:
        return ome_xml.parse(tiff.ome_metadata or "<none/>")


def _follow(root: Element, path: Path) -> tuple[Element, Path]:
    """A set's metadata, which all but one of its files may only point to, and the file that holds it."""
    pointer = root.find("BinaryOnly")
    if pointer is None:
        return root, path
    holder = path.parent / pointer.attrib["MetadataFile"]
    if not holder.is_file():
        raise UserError(f"its metadata is in {holder.name}, which is missing")
    return _xml_in(holder), holder


def _is_alone(root: Element) -> bool:
    """Whether all planes are in one file."""
    return len({uuid.get("FileName") for uuid in root.findall("Image/Pixels/TiffData/UUID")}) < 2


def _stacks(root: Element, path: Path) -> list[Stack]:
    annotations = ome_xml.annotations_by_id(root)
    images = [image for image in root.findall("Image") if image.find("Pixels/TiffData") is not None]
    alone = _is_alone(root)
    stacks = []
    with closing(_LastFile()) as files:
        for image in images:
            stack = ome_xml.described(_pixels(image, root, path, alone, files), image, annotations)
            for reference in image.findall("AnnotationRef") + image.findall("Pixels/AnnotationRef"):
                for modulo in annotations.get(reference.get("ID"), Element("")).findall("Value/Modulo/*"):
                    stack = ome_xml.unfold(stack, modulo)
            stacks.append(stack)
    return stacks


def _pixels(image: Element, root: Element, path: Path, alone: bool, files: _LastFile) -> Stack:
    pixels = image.findall("Pixels")[0]
    axes = pixels.attrib["DimensionOrder"][:1:-1]
    sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in axes + "YX"}
    check_size(axes + "YX", list(sizes.values()))
    samples = max((int(channel.get("SamplesPerPixel", 1)) for channel in pixels.findall("Channel")), default=1)
    sizes["C"] = max(sizes["C"] // samples, 1)
    shape = tuple(sizes[axis] for axis in axes)

    runs: dict[Path, list[_Run]] = {}
    for data in pixels.findall("TiffData"):
        start = [int(data.get(f"First{axis}", 0)) for axis in axes]
        length = data.get("PlaneCount", data.get("NumPlanes", "1" if "IFD" in data.attrib else None))
        run = _Run(int(data.get("IFD", 0)), int(np.ravel_multi_index(start, shape)), int(length or 0) or None)
        if length != "0":
            runs.setdefault(_file_of(data, root, path, alone), []).append(run)

    planes: dict[int, tiff_pages.Page] = {}
    like = None
    for file, file_runs in runs.items():
        if not file.is_file():
            raise UserError(f"{file.name}, which holds some of its planes, is missing")
        with reading(file.name) if file != path else nullcontext():
            keyframe = _add_planes(planes, files.open(file), file_runs, math.prod(shape))
        like = like or keyframe
        if (keyframe.imagelength, keyframe.imagewidth, keyframe.dtype) != (sizes["Y"], sizes["X"], like.dtype):
            raise cut_short(f"the pages of {file.name} are not the {sizes['Y']}x{sizes['X']} that its header claims")
    if like is None:
        raise cut_short("an image has no planes")
    marks = _missing_marks(planes, axes, shape)
    blank = partial(np.zeros, like.shape, like.dtype)
    return tiff_pages.page_stack(
        lambda number: planes.get(number, blank), axes, shape, like, files=(path, *runs), marks=marks
    )


def _file_of(data: Element, root: Element, path: Path, alone: bool) -> Path:
    uuid = data.find("UUID")
    is_tiff = path.suffix.lower() != ".ome"
    if uuid is None or "FileName" not in uuid.attrib:
        return path
    named = path.parent / uuid.attrib["FileName"].replace("\\", "/")
    own_uuid = root.get("UUID")
    if alone:  # the file may have been renamed, or copied beside its original
        is_this = own_uuid in (None, uuid.text) or not named.exists()
    else:
        is_this = own_uuid == uuid.text and not named.exists()
    return path if is_tiff and is_this else named


def _add_planes(planes: dict[int, tiff_pages.Page], tiff: TiffFile, runs: list[_Run], total: int) -> TiffPage:
    tiff_pages.check_page_chain(tiff)
    held = len(tiff.pages)
    needed = max(run.first_page + min(run.length or 1, total - run.first_plane) for run in runs)
    if needed > held:
        raise cut_short(f"its header claims {needed} planes, but it holds {held}")
    tiff.pages.useframes = True
    tiff.pages.set_keyframe(runs[0].first_page)
    for run in runs:
        for i in range(min(run.length or held - run.first_page, total - run.first_plane)):
            planes[run.first_plane + i] = tiff_pages.locate(tiff.pages[run.first_page + i])
    assert tiff.pages.keyframe is not None
    return tiff.pages.keyframe


def _missing_marks(planes: dict[int, tiff_pages.Page], axes: str, shape: tuple[int, ...]) -> np.ndarray | None:
    present = np.zeros(shape, bool)
    present.flat[list(planes)] = True
    marks = check_presence(present.transpose([axes.index(axis) for axis in "TZC"]))
    return None if marks is None else marks.transpose(["TZC".index(axis) for axis in axes])
