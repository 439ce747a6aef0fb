"""What a threshold finds in restored frames of real movies, beside the true frames. Prints a Markdown table.

    python benchmarks/real_objects.py MOVIE...

Every fourth frame is kept. Objects are 6 pixels or more above one Otsu threshold, after a Gaussian of 1 pixel.
"""

import sys
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage.filters import threshold_otsu

import wcell_tf

FACTOR = 4


def measure(frames: np.ndarray, threshold: float, ground: float) -> np.ndarray:
    """The objects' count, mean brightness above the ground and total area, and the whole field's light."""
    labels, _ = ndimage.label(smoothed(frames) > threshold, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    is_object = np.bincount(labels.ravel()) >= 6
    is_object[0] = False
    inside = is_object[labels]
    return np.array([is_object.sum(), frames[inside].mean() - ground, inside.sum(), frames.mean() - ground])


def smoothed(frames: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(frames.astype(float), (0, 1, 1))


def rows(path: Path, methods: dict) -> None:
    movie = tifffile.imread(path)
    true = movie[: (len(movie) - 1) // FACTOR * FACTOR + 1]
    kept, new = true[::FACTOR], np.arange(len(true)) % FACTOR > 0
    rule = threshold_otsu(smoothed(kept).ravel()), float(np.percentile(smoothed(kept), 5))
    for name, method in methods.items():
        changes = measure(method(kept, FACTOR)[new], *rule) / measure(true[new], *rule) - 1
        print(f"| {path.stem} | {name} |", " | ".join(f"{change:+.1%}" for change in changes), "|", flush=True)


if __name__ == "__main__":
    print("| movie | method | count | objects' mean brightness | their area | all light |\n" + "|---" * 6 + "|")
    for argument in sys.argv[1:]:
        rows(Path(argument), {name: wcell_tf.load_model(name).interpolate for name in ("blend", "default")})
