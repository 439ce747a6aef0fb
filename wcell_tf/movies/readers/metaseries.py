"""MetaMorph's newer TIFF, in which each page describes itself in XML."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from tifffile.tifffile import TiffFile, metaseries_description_metadata

from wcell_tf.movies import units
from wcell_tf.movies.readers import tiff_pages
from wcell_tf.movies.stack import Metadata, Stack

Z_JITTER = 0.2


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    pages = tiff_pages.locate_all(tiff)
    planes = [_plane_info(tiff_pages.description(tiff, index)) for index in range(len(pages))]
    first = planes[0]
    unit = first.get("spatial-calibration-units") if first.get("spatial-calibration-state") else None
    y, x = (units.micrometres(first.get(f"spatial-calibration-{axis}"), unit) for axis in "yx")
    # An autofocus moves Z too, but not in even steps one way.
    z_steps = np.diff([float(plane.get("z-position", 0)) for plane in planes])
    is_depth = z_steps.size > 0 and z_steps[0] != 0 and np.allclose(z_steps, z_steps[0], rtol=Z_JITTER)
    metadata = Metadata(pixel_um=units.pixel_size(y, x), z_step_um=units.step(z_steps.mean()) if is_depth else None)
    stamps = np.array([_seconds(plane.get("acquisition-time-local")) for plane in planes])
    axis, like = "Z" if is_depth else "Q", tiff.pages.first
    return [tiff_pages.page_stack(pages.__getitem__, axis, stamps.shape, like, metadata=metadata, stamps=stamps)]


def _plane_info(description: str) -> Mapping[str, Any]:
    return metaseries_description_metadata(description).get("PlaneInfo", {}) if description else {}


def _seconds(clock: object) -> float:
    return clock.replace(tzinfo=UTC).timestamp() if isinstance(clock, datetime) else np.nan
