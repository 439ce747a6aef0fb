"""Optimizers, and the learning rate over a run."""

import keras

from wcell_tf.recipe import RunRecipe

WARM_UP_STEPS = 500


def make_optimizer(run: RunRecipe) -> keras.optimizers.Optimizer:
    common = {"learning_rate": run.learning_rate, "global_clipnorm": run.clip_norm, "name": run.optimizer}
    if run.optimizer == "sgd":
        return keras.optimizers.SGD(momentum=0.9, nesterov=True, **common)
    if run.optimizer == "adamw":
        return keras.optimizers.AdamW(beta_2=0.99, weight_decay=0.02, **common)
    return keras.optimizers.Adam(**common)


def learning_rate(run: RunRecipe, step: int, progress: float) -> float:
    """The rate for the steps that end at `step`, when the share `progress` of the run is done."""
    if run.schedule == "halving":
        return run.learning_rate / 2 ** int(5 * progress)
    if run.schedule == "trapezoid":
        warm_up = max(step / WARM_UP_STEPS, 0.1 + 10 * progress if step > 20 else 0)
        return run.learning_rate * min(warm_up, 1, (1 - progress) / 0.7 + 0.003)
    return run.learning_rate
