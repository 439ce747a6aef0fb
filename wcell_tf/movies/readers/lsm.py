"""Zeiss LSM. Every other page is a thumbnail."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import TiffFile

from wcell_tf.movies import units
from wcell_tf.movies.colours import ramp
from wcell_tf.movies.movie import Channel
from wcell_tf.movies.readers import plain_tiff, tiff_pages
from wcell_tf.movies.stack import Metadata, Stack, along_axis


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    tiff_pages.check_page_chain(tiff)
    header = tiff.lsm_metadata or {}
    stack = plain_tiff.series_stack(tiff.series[0])
    z, y, x = (units.micrometres(header[f"VoxelSize{axis}"], "m") for axis in "ZYX")
    axes = stack.axes
    if "Y" not in axes:  # a line scan, whose rows are depth or time
        rows = axes[axes.index("X") - 1]
        axes, y = axes.replace(rows, "Y"), z if rows == "Z" else None
    colours = header.get("ChannelColors", {})
    metadata = Metadata(
        interval=units.step(header.get("TimeIntervall")),
        pixel_um=units.pixel_size(y, x),
        z_step_um=z,
        channels=tuple(
            Channel(name, ramp(colour) if any(colour[:3]) else None)
            for name, colour in zip(colours.get("ColorNames", ()), colours.get("Colors", ()), strict=False)
        ),
    )
    stamps = header.get("TimeStamps", np.zeros(0))
    stamps = stamps - stamps[:1]  # the clock starts when the microscope does
    stamps = along_axis(stamps, "T", axes[: stack.outer]) if len(stamps) == header["DimensionTime"] else None
    return [replace(stack, axes=axes, metadata=metadata, stamps=stamps)]
