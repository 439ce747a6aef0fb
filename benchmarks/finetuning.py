"""Fine-tunes on the first half of each movie, scores the second half at factors 2 and 4, and discards the weights.

python benchmarks/finetuning.py MOVIE... [--minutes=2]
"""

import argparse
from pathlib import Path

import numpy as np
import tifffile

import wcell_tf
from wcell_tf.metrics.restoration import score


def scores(model: wcell_tf.Model, movie: np.ndarray) -> np.ndarray:
    rows = []
    for factor in (2, 4):
        true = movie[: (len(movie) - 1) // factor * factor + 1].astype("float32")
        new = np.arange(len(true)) % factor > 0
        restored, blended = (
            each.interpolate(true[::factor], factor)[new] for each in (model, wcell_tf.load_model("blend"))
        )
        rows.append(score(restored, blended, true[new]))
    return np.mean(rows, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("movies", type=Path, nargs="+")
    parser.add_argument("--minutes", type=float, default=2)
    arguments = parser.parse_args()
    default, changes = wcell_tf.load_model(), []
    print("| movie | steps | kept | gain, dB | beyond blur, dB | contrast |\n|---|---|---|---|---|---|")
    for path in arguments.movies:
        first, second = np.array_split(tifffile.imread(path), 2)
        tuned = wcell_tf.finetune_model(default, [first], minutes=arguments.minutes)
        changes.append(scores(tuned, second) - scores(default, second))
        figures = " | ".join(f"{change:+.3f}" for change in changes[-1])
        print(f"| {path.stem} | {tuned.steps} | {'yes' if tuned.improved else 'no'} | {figures} |", flush=True)
    print("| mean | | |", " | ".join(f"{change:+.3f}" for change in np.mean(changes, 0)), "|")
