"""Units of length and time, however a file spells them."""

import math
from typing import Any

from wcell_tf.movies.movie import Units

# The keys are OME's symbols.
MICROMETRES = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "in": 25400.0, "m": 1e6}
SECONDS = {"ps": 1e-12, "ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}

# The first spelling is OME-Zarr's.
SPELLINGS = {
    "pm": ("picometer",),
    "Å": ("angstrom", "å", "ångström"),
    "nm": ("nanometer",),
    "µm": ("micrometer", "micron", "um"),
    "mm": ("millimeter",),
    "cm": ("centimeter",),
    "in": ("inch", "inches"),
    "m": ("meter",),
    "ps": ("picosecond",),
    "ns": ("nanosecond", "nsec"),
    "µs": ("microsecond", "us", "usec", "µsec"),
    "ms": ("millisecond", "msec"),
    "s": ("second", "sec"),
    "min": ("minute",),
    "h": ("hour", "hr"),
    "d": ("day",),
}
_SYMBOLS = {spelling: symbol for symbol, spellings in SPELLINGS.items() for spelling in (symbol, *spellings)}


def symbol(unit: object) -> str:
    """OME's symbol for a known unit; any other unit as it came."""
    spelling = str(unit).strip().lower().replace("\N{GREEK SMALL LETTER MU}", "µ").replace("metre", "meter")
    return _SYMBOLS.get(spelling.rstrip(".")) or _SYMBOLS.get(spelling.removesuffix("s")) or str(unit)


def known_units(t: object, z: object, y: object, x: object) -> Units:
    """The file's units, with seconds and micrometres in place of those that mean nothing to us."""
    lengths = (symbol(unit) if symbol(unit) in MICROMETRES else "µm" for unit in (z, y, x))
    return Units(symbol(t) if symbol(t) in SECONDS else "s", *lengths)


def step(value: Any, scale: float | None = 1.0) -> float | None:
    """The size of a step, or None for the zeros, NaNs and words that files use for "unknown"."""
    try:
        size = abs(float(value)) * (scale or 0)
    except (TypeError, ValueError):
        return None
    return size if 0 < size < math.inf else None


def micrometres(value: Any, unit: object) -> float | None:
    return step(value, MICROMETRES.get(symbol(unit)))


def seconds(value: Any, unit: object) -> float | None:
    return step(value, SECONDS.get(symbol(unit)))


def pixel_size(y: float | None, x: float | None) -> tuple[float, float] | None:
    """Pixels are square where a file gives only their width."""
    return (y or x, x) if x else None
