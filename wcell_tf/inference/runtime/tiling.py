"""Cuts a large frame into overlapping tiles."""

import itertools
import math
from typing import NamedTuple

ALIGNMENT = 32  # the networks' coarsest stride: a tile that starts on it sees the whole frame's grid


class Span(NamedTuple):
    """A tile along one axis."""

    read: slice  # of the frame: what the network sees
    keep: slice  # of the frame: what it is trusted for

    def within(self, stride: int = 1) -> tuple[slice, slice]:
        """The kept part in the frame's grid of that stride, and in the tile's."""
        start, stop, origin = self.keep.start // stride, -(-self.keep.stop // stride), self.read.start // stride
        return slice(start, stop), slice(start - origin, stop - origin)


def tiles(height: int, width: int, margin: int, most_pixels: int) -> list[tuple[Span, Span]]:
    """The tiling that reads least among those whose tiles have at most `most_pixels`, or come nearest to that."""
    if height * width <= most_pixels:
        return list(itertools.product(_spans(height, 1, margin), _spans(width, 1, margin)))

    def cost(cuts: tuple[list[Span], list[Span]]) -> tuple[int, int]:
        lengths = [[span.read.stop - span.read.start for span in spans] for spans in cuts]
        return max(most_pixels, math.prod(map(max, lengths))), math.prod(map(sum, lengths))

    down, across = ([_spans(size, count, margin) for count in range(1, size // margin + 2)] for size in (height, width))
    return list(itertools.product(*min(itertools.product(down, across), key=cost)))


def _spans(size: int, count: int, margin: int) -> list[Span]:
    step = ALIGNMENT * math.ceil(size / count / ALIGNMENT)
    return [
        Span(slice(max(0, start - margin), min(size, start + step + margin)), slice(start, min(size, start + step)))
        for start in range(0, size, step)
    ]
