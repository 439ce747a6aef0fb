"""Adapt the default model to your kind of sample.

    python -m wcell_tf.finetune MOVIES... --output_dir=DIR

DIR then works as --model. The last quarter of each movie is held out, and if the new weights do no better there,
DIR gets the original ones. The best input is a recording at a faster rate than the movies you will interpolate.
"""

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.workflows.settings import FinetuneOptions


def main(inputs: list[str], options: FinetuneOptions) -> None:
    if not inputs or not options.output_dir:
        raise UserError("give movies and --output_dir")
    from wcell_tf.workflows.finetuning import finetune_model
    from wcell_tf.workflows.inputs import open_inputs

    files = open_inputs(inputs, options.axes, options.series)
    movies = [movie for movies in files.values() for movie in movies]
    result = finetune_model(
        options.model, movies, options.output_dir, minutes=options.minutes, seed=options.seed, progress=True
    )
    for name, scores in (("before", result.before), ("after", result.after)):
        figures = (
            f"gain {scores.gain_db:.2f} dB, beyond blur {scores.beyond_blur_db:.2f} dB, contrast {scores.contrast:.3f}"
        )
        print(f"held-out frames {name + ':':7} {figures}")
    outcome = (
        f"the weights after {result.steps} steps" if result.improved else "the original weights, as it did not improve"
    )
    print(f"wrote {options.output_dir} with {outcome}")


if __name__ == "__main__":
    cli.run(main, __doc__, FinetuneOptions)
