"""Lookup tables: uint8, 3 x 256."""

from collections.abc import Sequence

import numpy as np

from wcell_tf.movies.movie import Movie

WHITE = (255, 255, 255)
RGBA_COLOURS = ((255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0))
DEFAULT_COLOURS = ((0, 255, 0), (255, 0, 255), (0, 255, 255), (255, 255, 0), (255, 0, 0), (0, 0, 255))


def ramp(colour: Sequence[float]) -> np.ndarray:
    """From black to the red, green and blue that `colour` starts with."""
    return np.rint(np.outer(colour[:3], np.arange(256) / 255)).astype(np.uint8)


def shown_luts(movie: Movie) -> list[np.ndarray]:
    """Each channel's own table, or a stand-in that tells it from the others."""
    colours = RGBA_COLOURS if movie.rgb else DEFAULT_COLOURS if movie.sizes.c > 1 else (WHITE,)
    own = [channel.lut for channel in movie.channels] or [None] * movie.sizes.c
    return [ramp(colours[c % len(colours)]) if lut is None else lut for c, lut in enumerate(own)]
