"""Where SavedModels lie, and what they say about themselves."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from wcell_tf.errors import UserError

FORMAT_VERSION = 1
DESCRIPTION = Path("assets.extra/model.json")

_PACKAGE = Path(__file__).parent
# Within the package once installed, and beside it in a checkout.
SHIPPED = _PACKAGE / "savedmodels" if (_PACKAGE / "savedmodels").is_dir() else _PACKAGE.parent / "savedmodels"


def versions(folder: Path) -> list[Path]:
    """The numbered SavedModels in a folder, oldest first."""
    found = (path.parent for path in folder.glob("*/saved_model.pb") if path.parent.name.isdigit())
    return sorted(found, key=lambda path: int(path.name))


def find_savedmodel(source: str | Path) -> Path:
    """The newest version of a shipped model, of a folder of versions or of a run; or a SavedModel itself."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob("*/1"))
    path = SHIPPED / source if source in shipped else Path(source)
    candidates = [
        *versions(path / "savedmodel"),
        *versions(path),
        *([path] if (path / "saved_model.pb").exists() else []),
    ]
    if candidates:
        return candidates[-1]
    if any(path.glob("checkpoints/*.npz")):
        raise UserError(f"{source} has checkpoints but no SavedModel yet; run python -m wcell_tf.export {source}")
    raise UserError(f"no model at {str(source)!r}; give a SavedModel, a run, or one of blend, {', '.join(shipped)}")


def read_description(savedmodel: Path) -> dict[str, Any]:
    try:
        description = json.loads((savedmodel / DESCRIPTION).read_text())
    except (OSError, ValueError) as error:
        raise UserError(f"{savedmodel} is not a wcell_tf SavedModel: cannot read its {DESCRIPTION}") from error
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"{savedmodel} was exported by a newer wcell_tf")
    return description


def read_weights(savedmodel: Path) -> dict[str, np.ndarray]:
    """The network's weights by name."""
    import tensorflow as tf

    reader = tf.train.load_checkpoint(str(savedmodel / "variables" / "variables"))
    names = read_description(savedmodel)["weights"]
    return {
        name: reader.get_tensor(f"weights_by_index/{index}/.ATTRIBUTES/VARIABLE_VALUE")
        for index, name in enumerate(names)
    }
