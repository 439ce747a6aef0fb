"""The 70/15/15 split, made so that no frame is in two parts."""

from collections.abc import Sequence

import numpy as np

from wcell_tf.errors import UserError

HELD_OUT = 0.15  # each for validation and test
FEWEST_MOVIES = 5  # with fewer, whole movies cannot come near these shares


def split_movies(lengths: Sequence[int], window: int, seed: int) -> dict[str, list[tuple[int, range]]]:
    """Each split's movies, by index, with the frames that it takes of them. `window` is a window's length."""
    if len(lengths) >= FEWEST_MOVIES:
        order = np.random.default_rng(seed).permutation(len(lengths))
        held = max(1, round(HELD_OUT * len(lengths)))
        parts = {"train": order[2 * held :], "val": order[:held], "test": order[held : 2 * held]}
        return {split: [(int(index), range(lengths[index])) for index in part] for split, part in parts.items()}
    stretches: dict[str, list[tuple[int, range]]] = {"train": [], "val": [], "test": []}
    for index, length in enumerate(lengths):
        held = max(window, round(HELD_OUT * length)) if length >= 3 * window else 0
        edges = (0, length - 2 * held, length - held, length)
        for part, start, stop in zip(stretches.values(), edges, edges[1:], strict=False):
            if stop > start:
                part.append((index, range(start, stop)))
    if not stretches["test"]:
        raise UserError(f"too little to split: give {FEWEST_MOVIES} movies, or one of at least {3 * window} frames")
    return stretches
