"""Imports a format's module when a file needs it."""

import importlib
from types import ModuleType

from wcell_tf.errors import UserError


def load_format(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"wcell_tf.movies.{module}")
    except ModuleNotFoundError as error:
        raise UserError(f"this format needs the package {error.name}: pip install 'wcell_tf[formats]'") from error
