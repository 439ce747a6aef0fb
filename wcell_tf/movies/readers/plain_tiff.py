"""Any other TIFF, as tifffile groups its pages."""

import math
from dataclasses import replace
from pathlib import Path

from tifffile import TiffFile, TiffPageSeries

from wcell_tf.movies.axes import MAX_GUESSED_CHANNELS
from wcell_tf.movies.movie import Channel
from wcell_tf.movies.readers import tiff_pages
from wcell_tf.movies.readers.guard import cut_short
from wcell_tf.movies.readers.joining import join
from wcell_tf.movies.stack import Metadata, Stack, check_size

# tifffile's letters: I is a run of pages, E wavelength, H lifetime. The rest are tiles, angles and the like.
_AXES = {"I": "Q", "E": "C", "H": "C"} | {axis: axis for axis in "TZCSYXQ"}


def read_tiff(tiff: TiffFile, path: Path) -> list[Stack]:
    tiff_pages.check_page_chain(tiff)
    full_size = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    stacks = [series_stack(series) for series in full_size]
    alike = len({(stack.axes, stack.shape, stack.dtype) for stack in stacks}) == 1
    # A loop that saves one frame at a time with tifffile makes each frame a series.
    if len(stacks) > 1 and alike and not set("TQ") & set(stacks[0].axes):
        return [join(stacks, "Q", (len(stacks),))]
    return stacks


def series_stack(series: TiffPageSeries) -> Stack:
    keyframe, shape = series.keyframe, series.shape
    axes = "".join(_AXES.get(axis, "P") for axis in series.axes.upper())
    if axes.endswith("QQYX") and shape[-1] <= MAX_GUESSED_CHANNELS < shape[-3]:
        axes = axes[:-3] + "YXC"  # an array with its channels last, which tifffile took for very narrow pages
    check_size(axes, shape)
    count = math.prod(shape) // keyframe.size
    if series.dataoffset is not None:
        page_at = tiff_pages.raw_run(keyframe, series.dataoffset, count)
    else:
        pages = [tiff_pages.locate(page) for page in series if page is not None]
        if len(pages) < count:
            raise cut_short(f"its header claims {count} planes, but it holds {len(pages)}")
        page_at = pages.__getitem__
    outer = next(i for i in range(len(shape)) if math.prod(shape[i:]) == keyframe.size)
    metadata = Metadata(
        name=series.name,
        pixel_um=tiff_pages.tag_pixel_um(keyframe),
        channels=(Channel(lut=tiff_pages.page_lut(keyframe)),),
    )
    paged = tiff_pages.page_stack(page_at, axes[:outer], shape[:outer], keyframe, metadata=metadata)
    return replace(paged, axes=axes, shape=shape, read=lambda index: paged.read(index).reshape(shape[outer:]))
