"""Lets an exporter compile the memory-bound steps of a graph and leave its convolutions alone.

On a CPU, XLA runs a chain of gathers and element-wise operations several times faster than TensorFlow's kernels do,
and convolutions slower.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_compiler: ContextVar[Callable[[Callable], Callable] | None] = ContextVar("compiler", default=None)


@contextmanager
def compiling(compiler: Callable[[Callable], Callable] | None) -> Iterator[None]:
    """Within this context, every `compilable` function goes through `compiler`."""
    token = _compiler.set(compiler)
    try:
        yield
    finally:
        _compiler.reset(token)


def compilable(function: Callable) -> Callable:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        compiler = _compiler.get()
        with compiling(None):
            return (compiler(function) if compiler else function)(*args, **kwargs)

    return call
