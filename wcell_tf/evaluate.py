"""Score models beside the baselines FFR, LFR and WF: MSE, PSNR, SSIM and IE.

python -m wcell_tf.evaluate --data_dir=DIR --model=RUN,default --csv=table.csv
"""

import itertools
from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.workflows.settings import EvaluateOptions


def main(arguments: list[str], options: EvaluateOptions) -> None:
    if not options.data_dir:
        raise UserError("give --data_dir")
    from wcell_tf.workflows.evaluation import evaluate, format_table, write_csv
    from wcell_tf.workflows.outputs import check_file

    numbered = (Path(f"evaluation-{number}.csv") for number in itertools.count(1))
    path = Path(options.csv) if options.csv else next(path for path in numbered if not path.exists())
    check_file(path, list(Path(options.data_dir).glob("*.tfrecords")), options.overwrite)
    names = list(dict.fromkeys((*options.model, *arguments)))
    table = evaluate(Path(options.data_dir), names, options.split, options.n_IF)
    print(format_table(table))
    write_csv(table, path)
    print("wrote", path)


if __name__ == "__main__":
    cli.run(main, __doc__, EvaluateOptions)
