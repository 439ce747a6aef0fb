"""The options of the workflows. They import nothing heavy, so that a command can check its flags at once."""

from dataclasses import dataclass

from wcell_tf.options import option
from wcell_tf.recipe import SceneKind

AXES_HELP = "The file's axes, such as TZYX, where it does not name them or names them wrongly."


@dataclass(frozen=True)
class PrepareOptions:
    data_dir: str | None = option(None, "The new folder to write.")
    n_IF: int = option(
        3, "New frames a gap. The records serve any IF; this one sizes the splits and is the default.", 1
    )
    labels: tuple[str, ...] = option((), "One label mask a movie: cut a patch around each cell.")
    axes: str | None = option(None, AXES_HELP)
    rgb: bool = option(False, "Keep the colours of RGB movies together, for an RGB model.")
    simulate: SceneKind | None = option(None, "Add simulated movies of this kind.")
    simulated_movies: int = option(205, "How many.", 1)
    simulated_frames: int = option(13, "Their length. Objects move a gap's worth in four frames.", 3, 1024)
    simulated_size: int = option(100, "Their height and width.", 16, 512)
    seed: int = option(0, "Seeds the split and the simulator.", 0, 2**18)
