"""A movie: lazy pixels, with the calibration that must survive interpolation.

Whatever order a file has, a Movie is T, Z, C, Y, X, and it is read one CYX frame at a time. RGB samples are channels.
A position, tile or series is a Movie of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class Sizes(NamedTuple):
    t: int
    z: int
    c: int
    y: int
    x: int


class Units(NamedTuple):
    """The units that the file showed. A Movie counts in seconds and micrometres; writers convert back to these."""

    t: str = "s"
    z: str = "µm"
    y: str = "µm"
    x: str = "µm"


class OtherScale(NamedTuple):
    """A calibration in a unit that is no known length, such as degrees or "pixel"."""

    unit: str
    y: float
    x: float
    depth: float | None = None  # first slice to last, which new slices do not change


@dataclass(frozen=True, eq=False)
class Channel:
    name: str | None = None
    lut: np.ndarray | None = None  # uint8, 3 x 256
    display_range: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Movie:
    read: Callable[[int, int], np.ndarray] = field(repr=False)  # (t, z) -> CYX, in native byte order
    sizes: Sizes
    dtype: np.dtype
    name: str = ""  # tells the movies of one file apart; safe as part of a file name
    rgb: bool = False  # the channels are red, green, blue and perhaps alpha
    interval: float | None = None  # seconds a frame; None where the file does not say
    times: np.ndarray | None = field(default=None, repr=False)  # seconds, one a frame, strictly rising
    pixel_um: tuple[float, float] | None = None  # y, x
    z_step_um: float | None = None
    channels: tuple[Channel, ...] = field(default=(), repr=False)  # empty, or one a channel
    computed: np.ndarray | None = field(default=None, repr=False)  # bool, T x Z x C: planes that were not measured
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False)  # JSON: what computed them
    notes: tuple[str, ...] = ()  # what the reader assumed, for the user to see
    sources: tuple[Path, ...] = field(default=(), repr=False)  # what was opened, then every other file that it reads
    units: Units = field(default=Units(), repr=False)
    other_scale: OtherScale | None = field(default=None, repr=False)
    labels: np.ndarray | None = field(default=None, repr=False)  # str objects, one a plane: see `plane_labels`
    info: str = field(default="", repr=False)  # the text of ImageJ's Show Info
    imagej_header: Mapping[str, Any] = field(default_factory=dict, repr=False)  # entries that are passed on unread

    @property
    def axes(self) -> str:
        """The axes of `np.asarray(movie)`: those of T, Z and C that have more than one entry, then Y and X."""
        return "".join(axis for axis, size in zip("TZC", self.sizes, strict=False) if size > 1) + "YX"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self.sizes, axis.lower()) for axis in self.axes)

    @property
    def measured(self) -> np.ndarray:
        """Bool, T x Z x C: the planes that a microscope took."""
        return np.ones(self.sizes[:3], bool) if self.computed is None else ~self.computed

    @property
    def plane_labels(self) -> np.ndarray:
        """Str objects, T x Z x C: the original slice labels, or "".

        A copy with more frames or slices may keep its parent's `labels`: they are spread evenly, as its frames are.
        """
        spread = np.full(self.sizes[:3], "", object)
        if self.labels is None:
            return spread
        places = []
        for new, old in zip(spread.shape, self.labels.shape, strict=True):
            factor = (new - 1) // max(old - 1, 1)
            if (old - 1) * factor != new - 1 or new < old:
                return spread
            places.append(np.arange(old) * factor)
        spread[np.ix_(*places)] = self.labels
        return np.where(self.measured, spread, "")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        pixels = np.empty(self.sizes, dtype or self.dtype)
        for t, z in np.ndindex(*self.sizes[:2]):
            pixels[t, z] = self.read(t, z)
        return pixels.reshape(self.shape)
