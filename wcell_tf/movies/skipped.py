"""Finds the planes that a microscope skipped and its software padded, with a constant or with the frame before."""

from dataclasses import replace

import numpy as np

from wcell_tf.movies.movie import Movie

TELLING_FRAMES = 3  # a channel that skips frames has skipped one of its first three
LONGEST_SKIP = 256  # a channel that shows nothing new for longer is empty or still


def is_blank(frame: np.ndarray) -> np.ndarray:
    """For each channel, whether it holds one value only, or no number at all."""
    return ~(np.fmax.reduce(frame, (1, 2)) > np.fmin.reduce(frame, (1, 2)))


def with_skipped_marked(movie: Movie) -> Movie:
    """The movie, with a channel's planes missing if it is constant or an exact repeat at all but every Nth frame.

    Only such a movie is read beyond its first frames.
    """
    count = movie.sizes.t
    if count < TELLING_FRAMES:
        return movie
    # Where the file has marks of its own, they hold.
    unmarked = np.asarray(movie.measured.all((0, 1)))
    is_new, has_image = _novelty(movie, TELLING_FRAMES, unmarked)
    suspects = np.asarray(unmarked & ~is_new.all(0))
    if suspects.any() and count > 2 * LONGEST_SKIP:
        is_new, _ = _novelty(movie, 2 * LONGEST_SKIP, suspects)
        suspects &= (is_new.sum(0) >= 2) & (is_new.sum(0) <= LONGEST_SKIP + 1)
    if not suspects.any():
        return movie
    is_new, has_image = _novelty(movie, count, suspects)
    skipped = np.zeros(movie.sizes[:3], bool)
    for channel in np.flatnonzero(suspects):
        taken = np.flatnonzero(is_new[:, channel])
        # Two states of a lone channel may as well be a still scene that changed once.
        enough = len(taken) >= (3 if suspects.all() else 2)
        if enough and _is_every_nth(taken, count, repeats=bool(has_image[:, channel].all())):
            skipped[:, :, channel] = ~is_new[:, channel, None]
    if not skipped.any():
        return movie
    return replace(movie, missing=skipped if movie.missing is None else skipped | movie.missing)


def _novelty(movie: Movie, count: int, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bool, count x C: whether a frame shows something that the one before did not, and whether it shows anything."""
    is_new, has_image = np.zeros((2, count, movie.sizes.c), bool)
    for z in range(movie.sizes.z):
        before = None
        for t in range(count):
            if is_new[t, channels].all():
                before = None
                continue
            frame = movie.read(t, z)
            if t and before is None:
                before = movie.read(t - 1, z)
            shows = ~is_blank(frame)
            changed = True if before is None else ~_equal(frame, before)
            has_image[t] |= shows
            is_new[t] |= shows & changed
            before = frame
    return is_new, has_image


def _equal(frame: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.array(
        [np.array_equal(a, b, equal_nan=frame.dtype.kind == "f") for a, b in zip(frame, other, strict=True)]
    )


def _is_every_nth(taken: np.ndarray, count: int, repeats: bool) -> bool:
    every = taken[-1] - taken[-2]
    # A movie that was cut may start with a repeat, which then looks new.
    regular = taken[1:] if repeats and len(taken) > 3 and taken[1] < every else taken
    return every > 1 and np.array_equal(regular, np.arange(taken[-1] % every, count, every))
