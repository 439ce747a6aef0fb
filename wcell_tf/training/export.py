"""Writes a checkpoint as a SavedModel, in the numbered folder that TensorFlow Serving wants."""

import dataclasses
import hashlib
import json
from pathlib import Path

import tensorflow as tf

from wcell_tf.movies import atomic_output
from wcell_tf.store import DESCRIPTION, FORMAT_VERSION, versions
from wcell_tf.training import checkpoints
from wcell_tf.training.signatures import signatures
from wcell_tf.version import VERSION


def export(checkpoint: checkpoints.Checkpoint, folder: Path) -> Path:
    """Add a version to `folder`, and return it. Earlier versions stay."""
    network = checkpoint.build()
    weights = checkpoints.values(network.weights)
    module = tf.Module()
    module.weights_by_index = [weight.value for weight in network.weights]
    description = {
        "format_version": FORMAT_VERSION,
        "wcell_tf": VERSION,
        "model_name": checkpoint.model_name,
        "options": checkpoint.options,
        "traits": dataclasses.asdict(network.traits),
        "fingerprint": hashlib.sha256(b"".join(value.tobytes() for value in weights.values())).hexdigest()[:12],
        "weights": list(weights),
    }
    existing = versions(folder)
    path = folder / str(int(existing[-1].name) + 1 if existing else 1)
    with atomic_output(path) as temporary:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(temporary), signatures(network), options)
        (temporary / DESCRIPTION).parent.mkdir()
        (temporary / DESCRIPTION).write_text(json.dumps(description, indent=1))
    return path
