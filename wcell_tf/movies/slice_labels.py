"""The slice label that marks a plane in ImageJ: `computed; t=1.5 s; channel="GFP"; the original label`.

Labels travel with their planes when Fiji cuts, reorders or saves a stack, so all that belongs to a plane is here.
"""

import json
import re
from typing import NamedTuple

import numpy as np

from wcell_tf.movies.movie import Movie

_LABEL = re.compile(
    r"(?P<mark>computed|measured|missing)(?:; t=(?P<time>-?[\d.]+(?:e[-+]\d+)?) s)?"
    r'(?:; channel=(?P<channel>"(?:[^"\\]|\\.)*"))?(?:; (?P<original>.*))?',
    re.DOTALL,
)


class SliceLabel(NamedTuple):
    original: str
    mark: str = ""  # empty where the label is not one of ours
    time: float = np.nan
    channel: str | None = None


def parse_label(text: str) -> SliceLabel:
    match = _LABEL.fullmatch(text)
    if match is None:
        return SliceLabel(text)
    channel = json.loads(match["channel"] or "null")
    return SliceLabel(match["original"] or "", match["mark"], float(match["time"] or "nan"), channel)


def page_marks(movie: Movie, *, packed: bool) -> np.ndarray:
    """The mark of each page, T x Z x pages. A `packed` page holds all the colour samples of a frame."""
    ranks = (~movie.measured).astype("uint8")
    if movie.missing is not None:
        ranks[movie.missing] = 2
    return np.array(["measured", "computed", "missing"], object)[ranks.max(2, keepdims=True) if packed else ranks]


def slice_labels(movie: Movie, *, packed: bool) -> list[str]:
    """One a page, in TZC order."""
    marks = page_marks(movie, packed=packed)
    originals = movie.plane_captions
    labels = []
    for t, z, c in np.ndindex(marks.shape):
        parts = [str(marks[t, z, c])]
        if movie.times is not None:
            parts.append(f"t={movie.times[t]:.15g} s")
        if movie.channels and movie.channels[c].name and not packed:
            parts.append(f"channel={json.dumps(movie.channels[c].name, ensure_ascii=False)}")
        labels.append("; ".join(filter(None, [*parts, str(originals[t, z, c])])))
    return labels
