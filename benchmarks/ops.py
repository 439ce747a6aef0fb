"""Splatting and correlation, forward and backward, at the shapes that ATCA gives them for one window.

    python benchmarks/ops.py

Prints a Markdown table, and their share of ATCA's training step at 256 x 256.
"""

import time
from collections.abc import Callable

from wcell_tf.startup import start_tensorflow

start_tensorflow()

import tensorflow as tf  # noqa: E402

from wcell_tf.ops import correlate, splat  # noqa: E402
from wcell_tf.recipe import DataRecipe, LossRecipe, ModelRecipe, Recipe  # noqa: E402
from wcell_tf.training.fit import build_trainer  # noqa: E402
from wcell_tf.training.strategy import Placement  # noqa: E402

# The stride and the two inputs' channels of each call.
CALLS = {
    splat: ((1, 2, 2), (1, 1, 2), (1, 32, 2), (2, 64, 2), (4, 96, 2)),
    correlate: ((4, 32, 32), (8, 64, 64), (16, 64, 64), (32, 64, 64)),
}


def best_seconds(action: Callable[[], object]) -> float:
    timings = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        timings.append(time.perf_counter() - start)
    return min(timings)


def measure(op: Callable, side: int, backward: bool) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    pairs = [[tf.random.normal((2, side // s, side // s, c)) for c in channels] for s, *channels in CALLS[op]]

    @tf.function(autograph=False)
    def run(pairs: list) -> list:
        total = sum(tf.reduce_sum(tf.square(op(*pair))) for pair in pairs)
        return tf.gradients(total, tf.nest.flatten(pairs)) if backward else total

    tf.config.experimental.reset_memory_stats("CPU:0")
    return best_seconds(lambda: run(pairs)), tf.config.experimental.get_memory_info("CPU:0")["peak"] / 1e6


def atca_step() -> float:
    loss = LossRecipe("charbonnier", "mean", perceptual_loss_weight=0.01, perceptual_loss_endpoint="conv4_3")
    trainer = build_trainer(Recipe(ModelRecipe("atca"), DataRecipe(1, 256), loss), {}, Placement("default"))
    batch = {
        "frames": tf.random.uniform((1, 2, 256, 256, 1)),
        "target": tf.random.uniform((1, 1, 256, 256, 1)),
        "t": tf.constant([[0.5]]),
    }
    step = tf.function(trainer.train_step, autograph=False)
    return best_seconds(lambda: step(batch))


if __name__ == "__main__":
    print("| operation | side | forward, ms | forward and backward, ms | its peak memory, MB |\n|---|---|---|---|---|")
    together = 0.0
    for side in (256, 1024):
        for op in CALLS:
            (forward, _), (both, memory) = (measure(op, side, backward) for backward in (False, True))
            together += both * (side == 256)
            print(f"| {op.__name__} | {side} | {forward * 1e3:.0f} | {both * 1e3:.0f} | {memory:.0f} |", flush=True)
    step = atca_step()
    print(f"\nATCA's step takes {step * 1e3:.0f} ms a window, of which they are {together / step:.0%}.")
