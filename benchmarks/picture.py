"""Draws the README's picture from the sample: python benchmarks/picture.py docs/sample.png"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import wcell_tf

GAP, FACTOR = 24, 4

if __name__ == "__main__":
    movie = wcell_tf.open_movie(Path(wcell_tf.__file__).parent / "sample/yeast_mitochondria.tif")
    model, figure = wcell_tf.load_model(), Figure((11, 3.2), dpi=90, layout="constrained")
    low, high = np.percentile(movie, [5, 99.9])
    for row, texture in zip(figure.subplots(2, FACTOR + 1), (False, True), strict=True):
        frames = model.interpolate(movie, FACTOR, texture=texture)[GAP * FACTOR :]
        for step, axes in enumerate(row):
            axes.imshow(frames[step], "magma", vmin=low, vmax=high)
            axes.set(xticks=[], yticks=[])
            if not texture:
                kind = "computed" if step % FACTOR else "measured"
                axes.set_title(
                    f"{kind}, {step * movie.interval / FACTOR:.1f} s",
                    fontsize=10,
                    weight="normal" if step % FACTOR else "bold",
                )
        row[0].set_ylabel("--texture" if texture else "default")
    figure.savefig(sys.argv[1])
