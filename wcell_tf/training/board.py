"""What TensorBoard shows of a run: scalars, pictures and a profile. It needs the TensorFlow backend."""

from contextlib import ExitStack
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from wcell_tf import models
from wcell_tf.training.callbacks import Clock, Logs
from wcell_tf.training.motion_picture import motion_picture

PICTURED = 4  # windows


class Board(keras.callbacks.Callback):
    def __init__(self, clock: Clock, folder: Path, examples: dict[str, tf.Tensor]) -> None:
        super().__init__()
        self.clock, self.folder = clock, folder
        self.examples = {key: value[:PICTURED] for key, value in examples.items()}
        self.writers = {name: tf.summary.create_file_writer(str(folder / name)) for name in ("train", "validation")}

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        step = self.clock.step
        for name, value in {**(logs or {}), "learning_rate": self.clock.rate}.items():
            with self.writers["validation" if name.startswith("val_") else "train"].as_default(step):
                tf.summary.scalar(name.removeprefix("val_"), float(value))
        if self.clock.due(self.clock.run.plot_every):
            with self.writers["validation"].as_default(step):
                self._draw()

    def on_train_end(self, logs: Logs | None = None) -> None:
        for writer in self.writers.values():
            writer.flush()

    def _draw(self) -> None:
        frames, target, t = (self.examples[key].numpy() for key in ("frames", "target", "t"))
        outputs = {key: value.numpy() for key, value in models.run(self.model.network, frames, t).items()}
        first, last = (frames[:, end : end + 1] for end in self.model.network.traits.ends)
        rows = [np.concatenate([first, between, last], 1) for between in (target, outputs["frames"])]
        strips = np.concatenate([np.concatenate(row.swapaxes(0, 1), 2) for row in rows], 1)
        tf.summary.image("true above predicted", strips.clip(0, 1), max_outputs=PICTURED)
        if "sigmas" in outputs:
            picture = motion_picture(first[0, 0], last[0, 0], {key: value[0] for key, value in outputs.items()})
            tf.summary.image("flows, sigmas and arcs", picture[None])


class Profile(keras.callbacks.Callback):
    """Traces the steps from `first` to `last`, counted from 1."""

    def __init__(self, clock: Clock, folder: Path, first: int, last: int) -> None:
        super().__init__()
        self.clock, self.folder, self.first, self.last = clock, folder, first, last
        self.session, self.span = ExitStack(), ExitStack()

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        step = self.clock.step + batch + 1
        if step == self.first:
            self.session.enter_context(tf.profiler.experimental.Profile(str(self.folder / "train")))
        if self.first <= step <= self.last:
            self.span.enter_context(tf.profiler.experimental.Trace("train", step_num=step, _r=1))

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self.span.close()
        if self.clock.step + batch + 1 == self.last:
            self.session.close()

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.session.close()
