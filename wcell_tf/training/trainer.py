"""The Keras model that `fit` trains: a network together with its objective."""

from typing import Any

import keras
from keras import ops

from wcell_tf import models
from wcell_tf.losses.objective import Objective
from wcell_tf.losses.pixel import mean_per_window
from wcell_tf.ops.tensor import Tensor


class Trainer(keras.Model):
    def __init__(self, network: keras.Model, objective: Objective) -> None:
        super().__init__(name="trainer", dtype="float32")
        self.network, self.objective = network, objective
        self.batch_statistics = True
        self.progress = self.add_weight(shape=(), initializer="zeros", trainable=False, name="progress")
        self.means = {name: keras.metrics.Mean(name, "float32") for name in (*objective.weights, "mse", "gain_db")}
        self.built = True

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        outputs = models.run(self.network, batch["frames"], batch["t"], training=training and self.batch_statistics)
        terms = self.objective(batch, outputs, self.progress)
        # Keras divides an added loss among the replicas.
        self.add_loss(sum(terms.values()))
        first, last = (batch["frames"][:, end : end + 1] for end in self.network.traits.ends)
        blended = first + batch["t"][:, :, None, None, None] * (last - first)
        ours, blend = (mean_per_window(ops.square(x - batch["target"])) + 1e-9 for x in (outputs["frames"], blended))
        return {**terms, "mse": ours, "gain_db": 10 * ops.log10(blend / ours)}

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Everything is built already, and Keras's own attempt fails on a batch from several workers."""

    def compute_metrics(
        self, x: Any, y: Any, y_pred: dict[str, Tensor], sample_weight: Any = None
    ) -> dict[str, Tensor]:
        for name, mean in self.means.items():
            mean.update_state(y_pred[name])
        # With several workers Keras averages each result along its first axis, so it must have one.
        return {name: ops.reshape(value, (1,)) for name, value in self.get_metrics_result().items()}
