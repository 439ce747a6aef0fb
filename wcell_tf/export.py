"""Export a checkpoint as a SavedModel.

    python -m wcell_tf.export RUN_OR_CHECKPOINT [--output_dir=DIR]

It adds a numbered version to DIR, which is RUN/savedmodel by default. A run stands for its latest checkpoint.
"""

from dataclasses import dataclass
from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.options import option
from wcell_tf.startup import start_tensorflow


@dataclass(frozen=True)
class ExportOptions:
    output_dir: str | None = option(None, "The folder of versions to add to.")


def main(arguments: list[str], options: ExportOptions) -> None:
    if len(arguments) != 1:
        raise UserError("give one run or checkpoint")
    source = Path(arguments[0])
    run_dir = source.parent.parent if source.parent.name == "checkpoints" else source
    if not options.output_dir and not (run_dir / "checkpoints").is_dir():
        raise UserError(f"{source} is not a run, nor within one; give --output_dir")
    start_tensorflow()
    from wcell_tf.training import checkpoints
    from wcell_tf.training.export import export

    print("wrote", export(checkpoints.load(arguments[0]), Path(options.output_dir or run_dir / "savedmodel")))


if __name__ == "__main__":
    cli.run(main, __doc__, ExportOptions)
