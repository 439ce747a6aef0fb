"""Decides what each axis of a Stack is: the user's word first, then the file's, then a guess that is reported."""

from dataclasses import replace

from wcell_tf.errors import UserError
from wcell_tf.movies.stack import Stack

MAX_GUESSED_CHANNELS = 4
_MEANINGS = {"T": "time", "Z": "depth", "C": "channels"}


def parse_axes(axes: str, allowed: str = "TZCSPYX") -> str:
    letters = axes.upper()
    if len(set(letters)) < len(letters) or not set("YX") <= set(letters) <= set(allowed):
        raise UserError(f"axes {axes!r} must hold Y and X, and each of {', '.join(allowed[:-2])} at most once")
    return letters


def shown_axes(stack: Stack) -> list[int]:
    """Where the axes are that a user sees, and names with `--axes`."""
    return [i for i, axis in enumerate(stack.axes) if stack.shape[i] > 1 or axis in "YX"]


def layout(stack: Stack) -> str:
    shown = shown_axes(stack)
    return "".join(stack.axes[i] for i in shown) + " " + "x".join(str(stack.shape[i]) for i in shown)


def rename_axes(stack: Stack, axes: str) -> Stack | None:
    """The stack under the user's axes, which may leave out positions and colour samples. None if they do not fit."""
    for left_out in ("", "P", "S", "PS"):
        places = [i for i in shown_axes(stack) if stack.axes[i] not in left_out]
        if len(places) == len(axes):
            return _renamed(_without_single_axes(stack), dict(zip(places, axes, strict=True)))
    return None


def guess_axes(stack: Stack, along: str) -> Stack:
    """Names the axes that the file does not."""
    stack = _without_single_axes(stack)
    unnamed = [i for i, axis in enumerate(stack.axes) if axis == "Q"]
    if not unnamed:
        return stack
    first, *others = (stack.shape[i] for i in unnamed)
    if along not in stack.axes and first <= MAX_GUESSED_CHANNELS < max(others, default=0):
        raise UserError(f"its axes have no names ({layout(stack)}) and the first may be channels; pass --axes")
    guessed = stack
    for i in unnamed:
        free = [axis for axis in (along, "T", "Z") if axis not in guessed.axes]
        few = stack.shape[i] <= MAX_GUESSED_CHANNELS
        guessed = _renamed(guessed, {i: free[0] if along in free or (free and not few) else "C"})
    taken = " and ".join(f"the stack of {stack.shape[i]} as {_MEANINGS[guessed.axes[i]]}" for i in unnamed)
    note = f"the file does not say what its stack is: took {taken} ({layout(guessed)}); --axes changes that"
    return replace(guessed, notes=(*stack.notes, note))


def _without_single_axes(stack: Stack) -> Stack:
    # A lone position changes nothing, and frees the axis's letter.
    return _renamed(stack, dict.fromkeys(set(range(len(stack.axes))) - set(shown_axes(stack)), "P"))


def _renamed(stack: Stack, letters: dict[int, str]) -> Stack:
    return replace(stack, axes="".join(letters.get(i, axis) for i, axis in enumerate(stack.axes)))
