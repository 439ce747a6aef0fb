"""A training run from its data folder to its SavedModel."""

import dataclasses
import json
from pathlib import Path

import keras

from wcell_tf.data.clips import movie_clips
from wcell_tf.data.records import Records, is_prepared
from wcell_tf.recipe import Recipe
from wcell_tf.training import checkpoints
from wcell_tf.training.fit import fit
from wcell_tf.training.sources import Data
from wcell_tf.training.strategy import Placement
from wcell_tf.workflows.inputs import open_inputs


def train(recipe: Recipe, data_dir: Path | None, run_dir: Path) -> None:
    placement = Placement(recipe.run.strategy)
    data = _open(data_dir, rgb=recipe.model.channels == 3) if data_dir else []
    if last := checkpoints.latest(run_dir):
        print(f"resuming from {last}")
    elif placement.is_chief:
        run_dir.mkdir(parents=True, exist_ok=True)
        (run_dir / "recipe.json").write_text(json.dumps(dataclasses.asdict(recipe), indent=1))
    state = fit(recipe, data, run_dir, placement)
    if not placement.is_chief:
        return
    if keras.backend.backend() == "tensorflow":
        from wcell_tf.training.export import export

        print(f"wrote {export(state, run_dir / 'savedmodel')} after {state.step} steps")
    else:
        print(f"wrote {checkpoints.latest(run_dir)}; where TensorFlow is, run python -m wcell_tf.export {run_dir}")


def _open(folder: Path, rgb: bool) -> Data:
    if is_prepared(folder):
        return Records(folder)
    movies = [movie for movies in open_inputs([folder]).values() for movie in movies]
    return [clip for movie in movies for clip in movie_clips(movie, rgb=rgb)]
