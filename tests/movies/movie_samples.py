"""Small movies and file helpers for the tests in this folder."""

from dataclasses import dataclass, replace

import numpy as np

from wcell_tf.movies import Channel, Movie, from_array, save_movie
from wcell_tf.movies.movie import Units

ENDINGS = [".tif", ".ome.tif", ".ome.zarr", ""]
FIRE = np.stack([np.arange(256), np.arange(256) ** 2 // 256, 255 - np.arange(256)]).astype(np.uint8)


def noise(shape, dtype="uint16", seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.normal(0, 1e5, shape).astype(dtype)
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def marked(pixels, axes="TZCYX", **fields):
    """A movie whose odd frames are computed."""
    movie = from_array(pixels, axes)
    computed = np.indices(movie.sizes[:3])[0] % 2 == 1
    return replace(movie, **{"computed": computed, "provenance": {"model": "blend", "factor": 2}, **fields})


def calibrated(dtype="uint16"):
    """5 frames with a pause, 3 slices and 2 channels, with everything that a writer must keep."""
    captions = np.array([f"stage {i}" for i in range(18)], object).reshape(3, 3, 2)
    return marked(
        noise((5, 3, 2, 6, 8), dtype),
        interval=30.0,
        times=np.array([0, 30, 60, 90, 600.0]),
        pixel_um=(0.25, 0.125),
        z_step_um=2.0,
        units=Units("min", "µm", "nm", "nm"),
        channels=(Channel('GFP <µ> & "x"; y\nframes=9', FIRE, (10, 200)), Channel("DIC", FIRE[::-1], (5, 100))),
        captions=captions,
        info="Objective = 63x\nNote = größer",
    )


@dataclass(frozen=True)
class Shuffled(Movie):
    """Gives its frames in a random order, which writers must take."""

    seed: int = 0

    def frames(self, stretch=None):
        frames = list(super().frames(stretch))
        return (frames[i] for i in np.random.default_rng(self.seed).permutation(len(frames)))


def save(path, movie, seed=0, **options):
    save_movie(Shuffled(**vars(movie), seed=seed), path, **options)
    return path


def cut(path, fraction):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * fraction)])
    return path
