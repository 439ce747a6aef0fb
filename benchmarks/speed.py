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

SAMPLE = Path(wcell_tf.__file__).parent / "sample/yeast_mitochondria.tif"
CASES = [
    *(
        ((1 + gaps // factor, side, side), factor, "fast")
        for gaps, side in ((384, 128), (48, 512))
        for factor in (2, 4, 8)
    ),
    ((2, 2048, 2048), 4, "fast"),
    ((9, 24, 2, 64, 64), 4, "fast"),
    ((7, 512, 512), 4, "best"),
]
# Each line of its input names a file, a factor and perhaps an output; it answers with the seconds that RIFE took.
RIFE_WORKER = """
import runpy, sys, time, numpy as np, tifffile
interpolate = runpy.run_path(sys.argv[1])["interpolate"]
for line in sys.stdin:
    source, factor, output = line.rstrip("\\n").split("\\t")
    movie = tifffile.imread(source)
    start = time.perf_counter()
    planes = movie.reshape(len(movie), -1, *movie.shape[-2:]).swapaxes(0, 1)
    planes = [interpolate(plane, int(factor)) for plane in planes]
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

    signatures = [model.runtime.loaded.signatures[name] for name in ("serving_default", "serving_compiled")]
    print("Times are ms a new plane.\n")
    print("| frames | factor | RIFE | API | serving_default | serving_compiled |\n" + "|---" * 6 + "|")
    with subprocess.Popen(rife_line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rife:
        for shape, factor, quality in CASES:
            movie, pixels = drifting_movie(shape), shape[-1] * shape[-2]
            ours = partial(model.interpolate, movie, factor, "TYX" if movie.ndim == 3 else "TZCYX", quality=quality)
            # RIFE makes one frame at a time whatever the factor, so about a megapixel of frames tells its rate.
            planes = movie.reshape(-1, *shape[-2:])
            short = planes[: 1 + max(1, 2**20 // pixels)]
            source = save(folder / "short.tif", short)
            batch = max(1, 2**18 // pixels)
            request = {
                "frames": tf.constant(np.stack([planes[np.arange(4) % len(planes)]] * batch), tf.float32),
                "t": tf.fill([batch], 0.5),
            }
            timings = []
            for _ in range(rounds + 1):
                print(source, 2, "", sep="\t", file=rife.stdin, flush=True)
                theirs = float(rife.stdout.readline()) / (len(short) - 1)
                api = seconds(ours) / (movie[1:].size // pixels * (factor - 1))
                timings.append([theirs, api, *(seconds(partial(serve, **request)) / batch for serve in signatures)])
            theirs, *others = np.min(timings[1:], 0)
            cells = [f"{each * 1e3:.1f} ({theirs / each:.1f}x)" for each in others]
            cells = cells if quality == "fast" else [cells[0], "", ""]
            name = "x".join(map(str, shape[1:])) + ", best" * (quality == "best")
            print(f"| {name} | {factor} | {theirs * 1e3:.1f} | {' | '.join(cells)} |", flush=True)
        rife.stdin.close()


def commands(rife_line: list, folder: Path, factors: list[int]) -> None:
    command = (sys.executable, "-m", "wcell_tf.interpolate", "--overwrite")
    output = folder / "out.tif"
    pairs = [
        (run(sys.executable, "-c", "import tensorflow"), run(*command, SAMPLE, output, "--factor=4")) for _ in range(2)
    ]
    print("\n`import tensorflow` takes {:.1f} s, and the command on the sample {:.1f} s.\n".format(*np.min(pairs, 0)))
    print(
        "| movie | factor | RIFE, s | command, s | command / RIFE | the same with blend, s |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for shape in ((321, 128, 128), (33, 512, 512)):
        source = save(folder / "long.tif", drifting_movie(shape))
        for factor in factors:
            theirs = run(*rife_line, text=f"{source}\t{factor}\t{output}\n")
            ours, blend = (
                run(*command, source, output, f"--factor={factor}", f"--model={m}") for m in ("default", "blend")
            )
            figures = f"{theirs:.1f} | {ours:.1f} | {theirs / ours:.1f}x | {blend:.1f}"
            print(f"| {'x'.join(map(str, shape))} | {factor} | {figures} |", flush=True)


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
