"""Checkpoints: one `.npz` a step, with each weight under its layer's name, readable on any backend."""

import json
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from wcell_tf import models
from wcell_tf.errors import UserError
from wcell_tf.files import Output
from wcell_tf.store import built_in_name, find_savedmodel, read_description, read_weights

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    model_name: str
    options: dict[str, Any]
    weights: dict[str, np.ndarray]
    step: int = 0
    progress: float = 0.0
    optimizer: dict[str, np.ndarray] = field(default_factory=dict)

    def build(self) -> keras.Model:
        network = models.build(self.model_name, **self.options)
        assign(network.weights, self.weights)
        return network

    def mixed_with(self, other: "Checkpoint", share: float) -> "Checkpoint":
        """With weights that lie that share of the way to the other's."""
        return replace(
            self, weights={key: own + share * (other.weights[key] - own) for key, own in self.weights.items()}
        )

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, **{key: getattr(self, key) for key in _HEADER}}
        arrays: dict[str, Any] = {f"{part}/{k}": v for part in _PARTS for k, v in getattr(self, part).items()}
        with Output(path).staged() as temporary, temporary.open("wb") as file:
            np.savez(file, header=json.dumps(header), **arrays)


_HEADER, _PARTS = ("model_name", "options", "step", "progress"), ("weights", "optimizer")


def values(variables: list[keras.Variable]) -> dict[str, np.ndarray]:
    return {_key(variable): keras.ops.convert_to_numpy(variable) for variable in variables}


def assign(variables: list[keras.Variable], stored: dict[str, np.ndarray]) -> None:
    for variable in variables:
        value = stored.get(_key(variable))
        if value is None or value.shape != tuple(variable.shape):
            raise UserError(f"the stored weights do not fit these flags: they differ at {variable.path}")
        variable.assign(value)


def _key(variable: keras.Variable) -> str:
    return "/".join(variable.path.split("/")[-2:])


def checkpoint_path(run_dir: Path, step: int) -> Path:
    return run_dir / "checkpoints" / f"step-{step:08}.npz"


def latest(run_dir: Path) -> Path | None:
    return max(run_dir.glob("checkpoints/step-*.npz"), default=None)


def load(source: str | Path) -> Checkpoint:
    """From a checkpoint file, a run's latest checkpoint, or a SavedModel by its name or path."""
    path = None if built_in_name(source) else Path(source) if Path(source).is_file() else latest(Path(source))
    if path is None:
        savedmodel = find_savedmodel(source)
        description = read_description(savedmodel)
        return Checkpoint(description.model_name, description.options, read_weights(savedmodel))
    try:
        with np.load(path) as file:
            header = json.loads(str(file["header"]))
            parts: dict[str, Any] = {
                part: {k.partition("/")[2]: file[k] for k in file if k.startswith(part)} for part in _PARTS
            }
        if header["format_version"] <= FORMAT_VERSION:
            return Checkpoint(**({key: header[key] for key in _HEADER} | parts))
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is not a whole wcell_tf checkpoint") from error
    raise UserError(f"{path} was saved by a newer wcell_tf")
