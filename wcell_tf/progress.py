"""How long work tells its caller how far it is, and what it has to say.

A caller stops the work by raising any exception from a callback. Half-written outputs are then removed.
"""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    task: str  # such as "writing slow.tif"
    done: float
    total: float
    detail: str = ""


OnProgress = Callable[[Progress], None]
Say = Callable[[str], None]  # takes one line for the user


def ignore(_: object) -> None:
    """The callback of a caller who does not want to know."""
