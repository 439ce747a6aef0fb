"""Each model's training steps a second, and the share of a step spent waiting for input. Prints a Markdown table.

    python benchmarks/training.py DATA_DIR [--batch_size=N] [--precision=mixed_bfloat16]

Recipes are those of the flag files, at their own patch size. The batch is 4 unless told, to suit a CPU.
"""

import sys
import time
from pathlib import Path

from wcell_tf.cli.flags import parse
from wcell_tf.recipe import DataRecipe, LossRecipe, ModelRecipe, Recipe, RunRecipe
from wcell_tf.startup import start_tensorflow

FLAGS = Path(__file__).parents[1] / "flags"
NAMES = ("wcell4", "wcell8", "wcell16", "wcell32", "wcell64", "bipn", "slomo", "atca", "default")
SECONDS = 3


def measure(recipe: Recipe, data_dir: Path) -> tuple[float, float]:
    import tensorflow as tf

    from wcell_tf.data.records import Records
    from wcell_tf.training.fit import build_trainer, model_options
    from wcell_tf.training.sources import make_batches
    from wcell_tf.training.strategy import Placement

    data, placement = Records(data_dir), Placement("default")
    trainer = build_trainer(recipe, model_options(recipe, data), placement)
    batches = iter(make_batches(data, trainer.network.traits, recipe.data, placement, 0).training)
    step = tf.function(trainer.train_step, autograph=False)
    step(next(batches))
    steps, waiting, start = 0, 0.0, time.perf_counter()
    while (asked := time.perf_counter()) - start < SECONDS or steps < 2:
        batch = next(batches)
        waiting += time.perf_counter() - asked
        step(batch)["loss"].numpy()
        steps += 1
    return steps / (asked - start), waiting / (asked - start)


if __name__ == "__main__":
    start_tensorflow()
    print("| flag file | batch | steps a second | waiting for input |\n|---|---|---|---|")
    for name in NAMES:
        line = [f"--flagfile={FLAGS / name}.cfg", "--batch_size=4", "--precision=float32", *sys.argv[1:]]
        (data_dir,), *options = parse(line, ModelRecipe, DataRecipe, LossRecipe, RunRecipe)
        recipe = Recipe(*options)
        rate, share = measure(recipe, Path(data_dir))
        print(
            f"| {name} | {recipe.data.batch_size} of {recipe.data.patch_size}² | {rate:.2f} | {share:.1%} |", flush=True
        )
