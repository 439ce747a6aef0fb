"""OME-TIFF, as BigTIFF past 4 GB."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import tifffile

from wcell_tf.movies.movie import Movie
from wcell_tf.movies.slice_labels import slice_labels
from wcell_tf.movies.writers import Write
from wcell_tf.movies.writers.ome_xml import ome_xml
from wcell_tf.movies.writers.tiff_pages import create_pages, outgrows_classic_tiff, resolution


def create(path: Path, movie: Movie) -> AbstractContextManager[Write]:
    description = ome_xml(movie)
    # OME has no slice labels, so ImageJ's are added for when it opens the file without Bio-Formats.
    labels = tifffile.imagej_metadata_tag({"Labels": slice_labels(movie, packed=movie.rgb)}, "<")
    tags: dict[str, Any] = {}
    if movie.pixel_um:
        y, x = (resolution(size / 1e4) for size in movie.pixel_um)
        tags = {"resolution": (x, y), "resolutionunit": "centimeter"}
    bigtiff = outgrows_classic_tiff(movie, len(description) + sum(len(tag[3]) for tag in labels))
    return create_pages(
        path, movie, packed=movie.rgb, bigtiff=bigtiff, description=description, extratags=labels, **tags
    )
