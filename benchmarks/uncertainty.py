"""How well --uncertainty covers hidden frames, and how much grain --texture gives. Prints a Markdown table.

python benchmarks/uncertainty.py MOVIES_DIR
"""

import sys
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage, stats

import wcell_tf
from wcell_tf.inference.stages.errors import BAND


def patches(squares: np.ndarray) -> np.ndarray:
    count, height, width = squares.shape
    return (
        squares[:, : height // 16 * 16, : width // 16 * 16]
        .reshape(count, height // 16, 16, -1, 16)
        .mean((2, 4))
        .ravel()
    )


def measure(model: wcell_tf.Model, movie: np.ndarray, factor: int) -> list[float]:
    true = movie[: (len(movie) - 1) // factor * factor + 1]
    kept, new = true[::factor], np.arange(len(true)) % factor > 0
    slow = wcell_tf.interpolate_movie(kept, model, factor, errors=True)
    errors, expected = np.asarray(slow)[new] - true[new].astype(float), np.asarray(slow.errors)[new]
    difference = np.diff(kept.astype(float), axis=0).repeat(factor - 1, 0)
    ranks = [stats.spearmanr(patches(guess**2), patches(errors**2)).statistic for guess in (expected, difference)]
    textured = model.interpolate(kept, factor, texture=True).astype(float)
    fine = textured - ndimage.gaussian_filter(textured, (0, 1, 1))
    return [np.mean(np.abs(errors) <= BAND * expected), *ranks, fine[new].std() / fine[~new].std()]


if __name__ == "__main__":
    default, rows = wcell_tf.load_model(), []
    print(
        "| movie |",
        " | ".join(f"{name}, x2, x4" for name in ("in the band", "rank: ours", "rank: difference", "grain")),
        "|",
    )
    print("|---" * 5 + "|")
    for path in sorted(Path(sys.argv[1]).glob("*.tif")):
        rows.append(np.transpose([measure(default, tifffile.imread(path), factor) for factor in (2, 4)]))
        print(f"| {path.stem} |", " | ".join(f"{a:.2f}, {b:.2f}" for a, b in rows[-1]), "|", flush=True)
    print("| mean |", " | ".join(f"{a:.2f}, {b:.2f}" for a, b in np.mean(rows, 0)), "|")
