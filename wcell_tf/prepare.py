"""Turn movies into TFRecords for training, split 70/15/15.

    python -m wcell_tf.prepare MOVIES... --data_dir=DIR --n_IF=3

MOVIES are movie files, folders of them, or Vimeo-90k, UCF101 and Middlebury folders.
"""

from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.workflows.settings import PrepareOptions


def main(inputs: list[str], options: PrepareOptions) -> None:
    if not options.data_dir or not (inputs or options.simulate):
        raise UserError("give movies or --simulate, and --data_dir")
    from wcell_tf.workflows.preparation import prepare

    windows = prepare([Path(name) for name in inputs], Path(options.data_dir), options)
    print(f"wrote {options.data_dir}:", ", ".join(f"{count} {split}" for split, count in windows.items()), "windows")


if __name__ == "__main__":
    cli.run(main, __doc__, PrepareOptions)
