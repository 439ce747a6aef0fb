"""OME-TIFF in one file or many. Any file of a set, or its companion, opens the whole set.

Planes are looked up here because tifffile fills missing ones with zeros, and loses a file that was renamed.
"""

import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import TiffFile, TiffPage

from wcell_tf.errors import UserError
from wcell_tf.movies.readers import ome_xml, tiff_pages
from wcell_tf.movies.readers.gaps import check_gaps
from wcell_tf.movies.readers.guard import cut_short, reading
from wcell_tf.movies.stack import Stack, check_size


class _Run(NamedTuple):
    """Consecutive pages of one file that are consecutive planes of an image."""

    first_page: int
    first_plane: int
    length: int | None  # None for all the file's pages


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    root = ome_xml.parse(tiff.ome_metadata or "")
    pointer = root.find("BinaryOnly")
    return _stacks(root, path) if pointer is None else read(path.parent / pointer.attrib["MetadataFile"])


def read(path: Path) -> list[Stack]:
    """Opens the file that holds a set's metadata."""
    if not path.is_file():
        raise UserError(f"its metadata is in {path.name}, which is missing")
    if path.suffix.lower() == ".ome":
        return _stacks(ome_xml.parse(path.read_bytes()), path)
    with tiff_pages.open_tiff(path) as tiff:
        return _stacks(ome_xml.parse(tiff.ome_metadata or ""), path)


def _stacks(root: Element, path: Path) -> list[Stack]:
    annotations = ome_xml.annotations_by_id(root)
    images = [image for image in root.findall("Image") if image.find("Pixels/TiffData") is not None]
    named = {uuid.get("FileName") for uuid in root.findall("Image/Pixels/TiffData/UUID")}
    stacks = []
    for image in images:
        stack = ome_xml.described(_pixels(image, root, path, alone=len(named) < 2), image, annotations)
        for reference in image.findall("AnnotationRef") + image.findall("Pixels/AnnotationRef"):
            for modulo in annotations.get(reference.get("ID"), Element("")).findall("Value/Modulo/*"):
                stack = _split(stack, modulo)
        stacks.append(stack)
    return stacks


def _pixels(image: Element, root: Element, path: Path, alone: bool) -> Stack:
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
        with reading(file.name) if file != path else nullcontext(), tiff_pages.open_tiff(file) as tiff:
            keyframe = _add_planes(planes, tiff, file_runs, math.prod(shape))
        like = like or keyframe
        if (keyframe.imagelength, keyframe.imagewidth, keyframe.dtype) != (sizes["Y"], sizes["X"], like.dtype):
            raise cut_short(f"the pages of {file.name} are not the {sizes['Y']}x{sizes['X']} that its header claims")
    if like is None:
        raise cut_short("an image has no planes")
    notes = _check_complete(planes, axes, shape)
    blank = partial(np.zeros, like.shape, like.dtype)
    return tiff_pages.page_stack(
        lambda number: planes.get(number, blank), axes, shape, like, files=(path, *runs), notes=notes
    )


def _file_of(data: Element, root: Element, path: Path, alone: bool) -> Path:
    uuid = data.find("UUID")
    is_tiff = path.suffix.lower() != ".ome"
    if uuid is None or "FileName" not in uuid.attrib or (is_tiff and alone):
        return path
    named = path.parent / uuid.attrib["FileName"].replace("\\", "/")
    return path if is_tiff and uuid.text == root.get("UUID") and not named.exists() else named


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


def _check_complete(planes: dict[int, tiff_pages.Page], axes: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    present = np.zeros(shape, bool)
    present.flat[list(planes)] = True
    return check_gaps(present.transpose([axes.index(axis) for axis in "TZC"]))


def _split(stack: Stack, modulo: Element) -> Stack:
    """OME folds a sixth axis into T, Z or C. Unfolding it keeps lifetimes or tiles from being taken for frames."""
    size = len(modulo.findall("Label"))
    if not size:
        span = float(modulo.attrib["End"]) - float(modulo.attrib["Start"])
        size = round(span / float(modulo.get("Step", 1))) + 1
    at = stack.axes.index(modulo.tag[-1])
    axis = "C" if modulo.get("Type") in ("lambda", "lifetime", "phase") else "P"
    shape = (*stack.shape[:at], stack.shape[at] // size, size, *stack.shape[at + 1 :])
    stamps, computed, labels = (
        None if values is None else values.reshape(shape[: stack.outer + 1])
        for values in (stack.stamps, stack.computed, stack.labels)
    )
    return replace(
        stack,
        axes=stack.axes[: at + 1] + axis + stack.axes[at + 1 :],
        shape=shape,
        outer=stack.outer + 1,
        read=lambda index: stack.read((*index[:at], index[at] * size + index[at + 1], *index[at + 2 :])),
        stamps=stamps,
        computed=computed,
        labels=labels,
    )
