"""The provenance of an interpolated movie: what made it, from what, and how."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wcell_tf.inference.job import Job
from wcell_tf.inference.memo import Memo
from wcell_tf.version import VERSION


class Record(Mapping[str, Any]):
    """Some entries take a pass over the whole input, so they are found when one of them is first asked for."""

    def __init__(self, job: Job, model_name: str, entries: Mapping[str, Any] | None = None, found: Memo | None = None):
        self._job, self._model_name, self._found = job, model_name, found or Memo()
        self._entries = _stated(job, model_name) | dict(entries or {})

    def with_entries(self, **entries: Any) -> "Record":
        return Record(self._job, self._model_name, self._entries | entries, self._found)

    def __getitem__(self, key: str) -> Any:
        return self._entries[key] if key in self._entries else self._surveyed()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries | self._surveyed())

    def __len__(self) -> int:
        return len(self._entries | self._surveyed())

    def __bool__(self) -> bool:
        return True

    def _surveyed(self) -> dict[str, Any]:
        return self._found.get("entries", lambda: _survey(self._job))


def _stated(job: Job, model_name: str) -> dict[str, Any]:
    plan, request = job.plan, job.request
    return {
        "software": f"wcell_tf {VERSION}",
        "model": Path(model_name).name,
        **job.runtime.identity,
        "factor": request.factor and int(request.factor),
        "interval": request.interval and float(request.interval),
        **{key: getattr(request, key) for key in ("along", "texture", "quality")},
        "fill": [entry if isinstance(entry, str) else str(entry + 1) for entry in request.fill],
        "source": plan.movie.sources[0].name if plan.movie.sources else None,
        # By these two a later job tells whether all the frames that were computed from are still there.
        "frames": len(plan.times) * plan.source.sizes.z,
        "builds_on_computed": plan.builds_on_computed,
    }


def _survey(job: Job) -> dict[str, Any]:
    movie, source = job.plan.movie, job.plan.source
    # Of all that reaches the output, so that a batch can tell a finished output from a stale one.
    calibration = (movie.interval, movie.pixel_um, movie.z_step_um, movie.units, movie.other_scale)
    shown = [
        (each.name, each.display_range, None if each.lut is None else each.lut.tolist()) for each in movie.channels
    ]
    texts = (movie.info, dict(movie.imagej_header), None if movie.captions is None else movie.captions.tolist())
    digest = hashlib.sha256(ascii((movie.sizes, movie.dtype, movie.rgb, calibration, shown, texts)).encode())
    for array in (movie.clock, movie.measured, job.plan.roles):
        digest.update(array.tobytes())
    for t, z in np.ndindex(*source.sizes[:2]):
        digest.update(np.ascontiguousarray(job.read(t, z)).data)
    earlier = {"earlier": dict(movie.provenance)} if movie.provenance else {}
    return {"source_digest": digest.hexdigest()[:16], **earlier}
