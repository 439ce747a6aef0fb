"""Times wcell_tf beside RIFE, in turns within one run. Prints Markdown tables.

    python benchmarks/speed.py --rife=../shared/bench/rife.py --rife_python=RIFE_VENV/bin/python

rife.py says how to make RIFE's environment. Nothing else should be running.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scenes import drifting_movie

import wcell_tf

FLOPS_A_PIXEL = 2 * 14_960  # the default model's convolutions, without its encoder
SAMPLE = Path(wcell_tf.__file__).parent / "sample/yeast_mitochondria.tif"
# Each line of its input names a file, a factor and perhaps an output; it answers with the seconds that RIFE took.
RIFE_WORKER = """
import runpy, sys, time, numpy as np, tifffile
interpolate = runpy.run_path(sys.argv[1])["interpolate"]
for line in sys.stdin:
    source, factor, output = line.rstrip("\\n").split("\\t")
    movie = tifffile.imread(source)
    start = time.perf_counter()
    planes = [interpolate(plane, int(factor)) for plane in movie.reshape(len(movie), -1, *movie.shape[-2:]).swapaxes(0, 1)]
    print(time.perf_counter() - start, flush=True)
    if output:
        tifffile.imwrite(output, np.stack(planes, 1).round().clip(0, 65535).astype("uint16"))
"""


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run(*line: object, text: str = "") -> float:
    return seconds(lambda: subprocess.run(list(map(str, line)), input=text, text=True, capture_output=True, check=True))


def save(path: Path, movie: np.ndarray) -> Path:
    tifffile.imwrite(path, movie, imagej=True, metadata={"axes": "TYX" if movie.ndim == 3 else "TZCYX"})
    return path


def in_process(rife_line: list, folder: Path, rounds: int) -> None:
    model = wcell_tf.load_model()
    import tensorflow as tf

    square = tf.random.normal((2048, 2048))
    peak = 2 * 2048**3 / min(seconds(lambda: square @ square) for _ in range(5))
    serve = model.runner.loaded.signatures["serving_default"]
    print(f"Matrix multiplication peaks at {peak / 1e9:.0f} GFLOP/s.\n")
    print(
        "| frames | factor | RIFE, ms | API, ms | API / RIFE | of peak | SavedModel, ms | SavedModel / RIFE |",
        "|---" * 8 + "|",
        sep="\n",
    )
    cases = [((n, side, side), factor) for n, side in ((385, 128), (25, 512), (3, 2048)) for factor in (2, 4, 8)]
    with subprocess.Popen(rife_line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rife:
        for shape, factor, quality in [
            *((*case, "fast") for case in cases),
            ((9, 24, 2, 64, 64), 4, "fast"),
            ((7, 512, 512), 4, "best"),
        ]:
            movie = drifting_movie(shape)
            movie = (
                movie[: max(2, 1 + 2 * (len(movie) - 1) // factor)] if movie.ndim == 3 and quality == "fast" else movie
            )
            ours = partial(model.interpolate, movie, factor, "TYX" if movie.ndim == 3 else "TZCYX", quality=quality)
            # RIFE takes one frame at a time, so a few tell its rate.
            short = movie[:2, :8] if movie.ndim > 3 else movie[: 2 + 2**20 // movie[0].size // (factor - 1) // 2]
            rife_factor = 2 if shape[-1] > 1024 else factor
            source = save(folder / "short.tif", short)
            planes = movie.reshape(len(movie), -1, *shape[-2:])
            batch = max(1, 2**18 // planes[0, 0].size)
            window = tf.constant(np.stack([planes[np.arange(4).clip(max=len(planes) - 1), 0]] * batch), tf.float32)
            timings = []
            for _ in range(rounds + 1):
                print(source, rife_factor, "", sep="\t", file=rife.stdin, flush=True)
                theirs = float(rife.stdout.readline()) / (short[1:].size * (rife_factor - 1))
                served = (
                    seconds(partial(serve, frames=window, t=tf.fill([batch], 0.5))) / window[:, 0].shape.num_elements()
                )
                timings.append((theirs, seconds(ours) / (movie[1:].size * (factor - 1)), served))
            theirs, api, served = np.min(timings[1:], 0) * 1e3 * planes[0, 0].size
            share = f"{FLOPS_A_PIXEL * planes[0, 0].size / (api / 1e3) / peak:.0%}" if quality == "fast" else ""
            saved = f"{served:.1f} | {theirs / served:.1f}x" if quality == "fast" else "|"
            name = "x".join(map(str, shape[1:])) + ", best" * (quality == "best")
            print(
                f"| {name} | {factor} | {theirs:.1f} | {api:.1f} | {theirs / api:.1f}x | {share} | {saved} |",
                flush=True,
            )
        rife.stdin.close()


def commands(rife_line: list, folder: Path, factors: list[int]) -> None:
    command = (sys.executable, "-m", "wcell_tf.interpolate", "--overwrite")
    output = folder / "out.tif"
    pairs = [
        (run(sys.executable, "-c", "import tensorflow"), run(*command, SAMPLE, output, "--factor=4")) for _ in range(3)
    ]
    print("\n`import tensorflow` takes {:.1f} s, and the command on the sample {:.1f} s.\n".format(*np.min(pairs, 0)))
    print(
        "| movie | factor | RIFE, s | command, s | command / RIFE | the same with blend, s |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for shape in ((641, 128, 128), (65, 512, 512), (4, 2048, 2048), (17, 24, 2, 64, 64)):
        source = save(folder / "long.tif", drifting_movie(shape))
        for factor in factors:
            theirs = run(*rife_line, text=f"{source}\t{factor}\t{output}\n")
            ours, blend = (
                run(*command, source, output, f"--factor={factor}", f"--model={m}") for m in ("default", "blend")
            )
            print(
                f"| {'x'.join(map(str, shape))} | {factor} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f}x | {blend:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rife", required=True)
    parser.add_argument("--rife_python", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=2, help="timed rounds after a warm-up; the best counts")
    parser.add_argument("--command_factors", type=int, nargs="*", default=[2, 4, 8])
    arguments = parser.parse_args()
    line = [arguments.rife_python, "-c", RIFE_WORKER, arguments.rife]
    with tempfile.TemporaryDirectory() as name:
        in_process(line, Path(name), arguments.rounds)
        commands(line, Path(name), arguments.command_factors)
