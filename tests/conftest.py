import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import wcell_tf
from wcell_tf.startup import start_tensorflow

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core, and idle threads would spin on the other's
    for name in ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
start_tensorflow()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def default():
    return wcell_tf.load_model("default")


@pytest.fixture(scope="session")
def blend():
    return wcell_tf.load_model("blend")


@pytest.fixture(scope="session")
def vgg_file(tmp_path_factory):
    """Random weights in the real file's layout, so that the tests need no download."""
    from safetensors.numpy import save_file

    rng, tensors, before = np.random.default_rng(0), {}, 3
    for index, width in ((0, 64), (2, 64), (5, 128)):
        tensors[f"features.{index}.weight"] = rng.normal(0, (9 * before) ** -0.5, (width, before, 3, 3)).astype(
            "float32"
        )
        tensors[f"features.{index}.bias"] = rng.normal(0, 0.1, width).astype("float32")
        before = width
    path = tmp_path_factory.mktemp("vgg") / "model.safetensors"
    save_file(tensors, path)
    return str(path)
