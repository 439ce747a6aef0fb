"""Writes a checkpoint as a SavedModel, in the numbered folder that TensorFlow Serving wants."""

import hashlib
from pathlib import Path

import tensorflow as tf

from wcell_tf.files import Output
from wcell_tf.store import Description
from wcell_tf.training import checkpoints
from wcell_tf.training.signatures import signatures


def export(checkpoint: checkpoints.Checkpoint, folder: Path) -> Path:
    """Adds a version to `folder`, and returns it. Its number is higher than any name there, ours or not."""
    numbers = [int(entry.name) for entry in folder.glob("*") if entry.name.isdecimal()]
    path = folder / str(max(numbers, default=0) + 1)
    with Output(path, is_folder=True).staged() as made:
        network = checkpoint.build()
        weights = checkpoints.values(network.weights)
        module = tf.Module()
        module.weights_by_index = [weight.value for weight in network.weights]
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(made), signatures(network), options)
        fingerprint = hashlib.sha256(b"".join(value.tobytes() for value in weights.values())).hexdigest()[:12]
        Description(checkpoint.model_name, checkpoint.options, network.traits, fingerprint, list(weights)).write(made)
    return path
