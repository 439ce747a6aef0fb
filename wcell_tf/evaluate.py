"""Score models beside the baselines FFR, LFR and WF: MSE, PSNR, SSIM and IE.

python -m wcell_tf.evaluate --data_dir=DIR --model=RUN,default --csv=table.csv
"""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.flag import flag


@dataclass(frozen=True)
class Flags:
    data_dir: str | None = flag(None, "A prepared folder, or a Vimeo-90k, UCF101 or Middlebury folder.")
    model: tuple[str, ...] = flag((), "Models to score beside the baselines: names, runs or SavedModels.")
    n_IF: int | None = flag(None, "New frames a gap. Default: as prepared.", 1)
    split: Literal["train", "val", "test"] = flag("test", "The part of the data to score.")
    csv: str | None = flag(None, "The CSV file to write. Default: the first free evaluation-N.csv.")
    overwrite: bool = flag(False, "Replace that file if it exists.")


def main(terminal: cli.Terminal, arguments: list[str], flags: Flags) -> None:
    if not flags.data_dir:
        raise UserError("give --data_dir")
    from wcell_tf.workflows.evaluation import evaluate, format_table

    numbered = (Path(f"evaluation-{number}.csv") for number in itertools.count(1))
    path = Path(flags.csv) if flags.csv else next(path for path in numbered if not path.exists())
    table = evaluate(
        Path(flags.data_dir),
        (*flags.model, *arguments),
        flags.split,
        flags.n_IF,
        table=path,
        overwrite=flags.overwrite,
        say=terminal.say,
        progress=terminal.progress,
    )
    terminal.say(f"{format_table(table)}\nwrote {path}")


if __name__ == "__main__":
    cli.run(main, __doc__, Flags)
