"""Micro-Manager image stacks, by their index maps, which are right even if the acquisition was stopped or renamed."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage

from wcell_tf.movies import units
from wcell_tf.movies.readers import tiff_pages
from wcell_tf.movies.readers.guard import cut_short, reading
from wcell_tf.movies.readers.imagej import shown_channels
from wcell_tf.movies.readers.presence import check_presence, finished_frames, presence
from wcell_tf.movies.stack import Metadata, Stack


class _Position(NamedTuple):
    name: str
    planes: dict[tuple[int, ...], tiff_pages.Page]  # by t, z, c
    stamps: dict[int, float]


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    summary = (tiff.micromanager_metadata or {})["Summary"]
    positions: dict[int, _Position] = {}
    _add_planes(positions, tiff)
    files = []
    for sibling in siblings(path):
        with reading(sibling.name), tiff_pages.open_tiff(sibling) as other:
            if not other.is_mmstack:
                raise cut_short("its index of planes is missing")
            if _acquisition((other.micromanager_metadata or {})["Summary"]) == _acquisition(summary):
                _add_planes(positions, other)
                files.append(sibling)
    planned = int(summary.get("Positions", 1))
    notes = (f"found {len(positions)} of the {planned} planned positions",) if len(positions) < planned else ()
    return [_stack(positions[index], tiff, summary, notes, tuple(files)) for index in sorted(positions)]


def siblings(path: Path) -> list[Path]:
    """An acquisition has a file for each position, and another after each 4 GB."""
    prefix, mark, _ = path.name.partition("_MMStack")
    files = sorted(path.parent.iterdir()) if mark else []
    return [
        file for file in files if file != path and file.name.startswith(prefix + mark) and file.suffix == path.suffix
    ]


def _acquisition(summary: Mapping[str, Any]) -> list[Any]:
    return [summary.get(key) for key in ("UUID", "StartTime", "Time", "Prefix", "Width", "Height")]


def _add_planes(positions: dict[int, _Position], tiff: TiffFile) -> None:
    index_map = (tiff.micromanager_metadata or {})["IndexMap"]
    for number, (c, z, t, p, offset) in enumerate(index_map[index_map[:, 4] > 0].tolist()):
        if offset >= tiff.filehandle.size:
            raise cut_short(f"it ends before plane {number} of the {len(index_map)} in its index")
        if p not in positions or t not in positions[p].stamps:
            tiff.filehandle.seek(offset)
            details = _details(TiffPage(tiff, index=number))
            position = positions.setdefault(p, _Position(str(details.get("PositionName") or f"Pos{p}"), {}, {}))
            position.stamps[t] = float(details.get("ElapsedTime-ms", "nan")) / 1000
        frame = TiffFrame(tiff, index=number, offset=offset, keyframe=tiff.pages.first)
        positions[p].planes.setdefault((t, z, c), tiff_pages.locate(frame))


def _details(page: TiffPage) -> Mapping[str, Any]:
    details = page.tags.valueof("MicroManagerMetadata")
    return details if isinstance(details, dict) else {}


def _pixel_um(tiff: TiffFile, summary: Mapping[str, Any]) -> tuple[float, float] | None:
    """Versions differ in where they put it. The resolution tags are rounded, so they come last."""
    first = tiff.pages.first
    in_xml = re.search(r'PhysicalSizeX="([^"]*)"', first.description)  # always in µm
    stated = (in_xml and in_xml[1], _details(first).get("PixelSizeUm"), summary.get("PixelSize_um"))
    return units.pixel_size(None, next(filter(None, map(units.step, stated)), None)) or tiff_pages.tag_pixel_um(first)


def _stack(
    position: _Position, tiff: TiffFile, summary: Mapping[str, Any], notes: tuple[str, ...], files: tuple[Path, ...]
) -> Stack:
    first = tiff.pages.first
    present = presence(position.planes)
    frames, ended = finished_frames(present, int(summary.get("Frames", 1)))
    shape = (frames, *present.shape[1:])
    names = summary.get("ChNames", [])
    metadata = Metadata(
        name=position.name,
        interval=units.seconds(summary.get("Interval_ms", summary.get("WaitInterval")), "ms"),
        pixel_um=_pixel_um(tiff, summary),
        z_step_um=units.step(summary.get("z-step_um")),
        channels=shown_channels(
            tiff.imagej_metadata or {}, first, names if len(names) == shape[2] else [None] * shape[2]
        ),
    )
    blank = partial(np.zeros, first.shape, first.dtype)
    return tiff_pages.page_stack(
        lambda number: position.planes.get(tuple(map(int, np.unravel_index(number, shape))), blank),
        "TZC",
        shape,
        first,
        metadata=metadata,
        marks=check_presence(present[:frames]),
        notes=notes + ended,
        stamps=np.reshape([position.stamps.get(t, np.nan) for t in range(frames)], (-1, 1, 1)),
        files=files,
    )
