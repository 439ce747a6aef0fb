"""Compute the frames between a movie's frames.

    python -m wcell_tf.interpolate IN OUT --factor=4
    python -m wcell_tf.interpolate IN... --output_dir=DIR --factor=4

OUT's name picks the format: .tif (ImageJ), .ome.tif, .ome.zarr, or no ending for a folder of frames.
"""

from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.workflows.settings import InterpolateOptions


def main(arguments: list[str], options: InterpolateOptions) -> int:
    if not (arguments if options.output_dir else len(arguments) == 2):
        raise UserError("give an input and an output, or inputs and --output_dir")
    if options.factor is None and options.interval is None and not options.fill:
        raise UserError("give --factor, --interval or --fill")
    if options.along == "Z" and options.interval is not None:
        raise UserError("--interval resamples time; along Z give --factor")
    from wcell_tf.workflows.batch import interpolate_batch
    from wcell_tf.workflows.interpolation import Interpolation

    paths = [Path(argument) for argument in arguments]
    if options.output_dir:
        return 1 if interpolate_batch(paths, Path(options.output_dir), Interpolation(options)).failed else 0
    Interpolation(options).run_file(*paths)
    return 0


if __name__ == "__main__":
    cli.run(main, __doc__, InterpolateOptions)
