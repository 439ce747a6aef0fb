"""Computes the frames between the frames of a microscopy movie.

Names load on first use, so that importing the package does not start TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

from wcell_tf.errors import UserError
from wcell_tf.version import VERSION as __version__

if TYPE_CHECKING:
    from wcell_tf import models, ops
    from wcell_tf.inference.model import Model, load_model
    from wcell_tf.movies import Movie, open_movie, open_movies
    from wcell_tf.workflows.check import check_movie
    from wcell_tf.workflows.finetuning import finetune_model

__all__ = [
    "Model",
    "Movie",
    "UserError",
    "__version__",
    "check_movie",
    "finetune_model",
    "load_model",
    "models",
    "open_movie",
    "open_movies",
    "ops",
]

_HOMES = {
    "Model": "inference.model",
    "load_model": "inference.model",
    "Movie": "movies",
    "open_movie": "movies",
    "open_movies": "movies",
    "check_movie": "workflows.check",
    "finetune_model": "workflows.finetuning",
}


def __getattr__(name: str) -> Any:
    if name in ("models", "ops"):
        return importlib.import_module(f"wcell_tf.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"wcell_tf.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'wcell_tf' has no attribute {name!r}")
