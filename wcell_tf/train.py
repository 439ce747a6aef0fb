"""Train a model, and export it as a SavedModel.

    python -m wcell_tf.train --flagfile=flags/wcell16.cfg --data_dir=DIR --output_dir=RUN

The same command resumes a run that was stopped. RUN then works as --model. Later flags override earlier ones.
"""

from dataclasses import dataclass
from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.options import option
from wcell_tf.recipe import DataOptions, LossOptions, ModelOptions, Recipe, RunOptions
from wcell_tf.startup import start_tensorflow


@dataclass(frozen=True)
class Folders:
    data_dir: str | None = option(None, "A prepared folder; or a folder of movies, all of which train, from memory.")
    output_dir: str | None = option(None, "The run's folder: checkpoints, TensorBoard logs and the SavedModel.")
    experiment_name: str = option("", "Put the run in a folder of this name within output_dir.")


def main(
    arguments: list[str], folders: Folders, model: ModelOptions, data: DataOptions, loss: LossOptions, run: RunOptions
) -> None:
    if arguments or not folders.output_dir or not (folders.data_dir or data.simulated_share == 1):
        raise UserError("give --data_dir and --output_dir, and nothing but flags")
    if folders.data_dir and not Path(folders.data_dir).is_dir():
        raise UserError(f"{folders.data_dir} is not a folder")
    start_tensorflow()
    from wcell_tf.workflows.training_run import train

    data_dir = Path(folders.data_dir) if folders.data_dir else None
    train(Recipe(model, data, loss, run), data_dir, Path(folders.output_dir, folders.experiment_name))


if __name__ == "__main__":
    cli.run(main, __doc__, Folders, ModelOptions, DataOptions, LossOptions, RunOptions)
