"""Whatever a format library does with a bad file, the user sees one line."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from wcell_tf.errors import UserError

_reading = ContextVar("reading", default=False)

# Only while we call them: a program that also uses these libraries keeps its own messages.
for _library in ("tifffile", "imagecodecs", "liffile", "czifile"):
    logging.getLogger(_library).addFilter(lambda record: not _reading.get())


def cut_short(detail: str) -> UserError:
    return UserError(f"it is cut short or damaged: {detail}")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Puts the file's name in front of any error."""
    token = _reading.set(True)
    try:
        yield
    except Exception as error:
        raise UserError(f"cannot read {name}: {' '.join(_cause(error).split())}") from error
    finally:
        _reading.reset(token)


@contextmanager
def opening(name: object) -> Iterator[None]:
    # catch_warnings is not safe between threads, so reads of frames go without it.
    with reading(name), warnings.catch_warnings(action="ignore"):
        yield


def guarded(read: Callable[[int, int], np.ndarray], path: Path) -> Callable[[int, int], np.ndarray]:
    def read_frame(t: int, z: int) -> np.ndarray:
        with reading(f"frame {t} of {path}"):
            return read(t, z)

    return read_frame


def _cause(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error).removeprefix("cannot read ")
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"it is damaged, cut short or not the format that its name says ({type(error).__name__}: {error!s:.160})"
