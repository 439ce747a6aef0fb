"""Starts TensorFlow quietly, and so that it takes GPU memory only as it needs it."""

import functools
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@functools.cache
def start_tensorflow() -> None:
    """Does nothing where TensorFlow is absent, or where the caller's program has imported it already."""
    if "tensorflow" in sys.modules or not importlib.util.find_spec("tensorflow"):
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with _without_stderr():
        import tensorflow as tf

        tf.config.list_physical_devices()
        tf.get_logger().setLevel("ERROR")


@contextmanager
def _without_stderr() -> Iterator[None]:
    """TensorFlow's C++ writes some lines before it reads its log level."""
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
