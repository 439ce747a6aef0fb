"""Movies whose truth is known at any time, and a way to run the commands."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "wcell_tf/sample/yeast_mitochondria.tif"


def spots(times, shape=(64, 80), velocity=(3.0, 5.0), count=6, sigma=2.5, seed=0):
    """Gaussian spots of height about 1 that drift together and wrap around, as float32 TYX."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, shape, (count, 2)) + np.reshape(times, (-1, 1, 1)) * np.array(velocity)
    rows, columns = (
        np.exp(-0.5 * (((np.arange(size) - places[..., k, None] + size / 2) % size - size / 2) / sigma) ** 2)
        for k, size in enumerate(shape)
    )
    return (rows.swapaxes(1, 2) @ (rng.uniform(0.6, 1, (count, 1)) * columns)).astype("float32")


def tissue(seed, shape=(128, 128)):
    """A texture that fills the field, of mean 0 and deviation 1."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2.5)
    return (field / field.std()).astype("float32")


def camera(clean, photons=1000, seed=0):
    return np.random.default_rng(seed).poisson(100 + photons * clean).astype("uint16")


def rms(difference):
    return float(np.sqrt(np.mean(np.square(difference, dtype=float))))


def start(*arguments, env=None, **options):
    env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
    line = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(line, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def python(*arguments, **options):
    process = start(*arguments, **options)
    output, errors = process.communicate(timeout=600)
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def command(name, *arguments, **options):
    return python("-m", f"wcell_tf.{name}", *arguments, **options)


def assert_refused(result, words):
    lines = [line for line in result.stderr.splitlines() if line.strip()]
    assert result.returncode and len(lines) == 1 and words in lines[0], result.stderr
