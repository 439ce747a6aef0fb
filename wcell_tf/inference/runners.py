"""What restores a batch of gaps: a SavedModel, in calls of a bounded size, or the linear blend."""

import functools
import math
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.tiling import tiles
from wcell_tf.startup import start_tensorflow
from wcell_tf.store import SHIPPED, find_savedmodel, read_description
from wcell_tf.traits import Traits

TILE_PIXELS = 1_500_000  # the most that one call holds, for the default model
BATCH_PIXELS = 2**20  # small planes are batched up to this many new pixels, past which a call gains nothing
FUSE_FROM_PIXELS = 4_000_000  # new pixels in a job from which compiling the warps pays

_STARTING = threading.Lock()


class Inspection(NamedTuple):
    """What only the whole frames can tell, for each of N gaps."""

    sources: np.ndarray  # N x 4: which of the four frames to use
    low: np.ndarray
    span: np.ndarray
    least: np.ndarray
    most: np.ndarray


class Runner(Protocol):
    traits: Traits
    identity: dict[str, Any]

    def start(self) -> None: ...

    def inspect(self, frames: np.ndarray) -> Inspection: ...

    def restore(self, gaps: Gaps, job_pixels: int) -> Restored: ...


class BlendRunner:
    traits = Traits()
    identity: dict[str, Any] = {"network": "linear blend"}

    def start(self) -> None:
        pass

    def inspect(self, frames: np.ndarray) -> Inspection:
        least, most = frames[:, 1:3].min((1, 2, 3)), frames[:, 1:3].max((1, 2, 3))
        return Inspection(np.tile(np.arange(4), (len(frames), 1)), least, most - least, least, most)

    def restore(self, gaps: Gaps, job_pixels: int) -> Restored:
        return Restored(gaps.blend())


class SavedRunner:
    def __init__(self, path: Path) -> None:
        self.path, description = path.resolve(), read_description(path)
        self.traits = Traits(**{**description["traits"], "limits": tuple(description["traits"]["limits"])})
        self.identity = {"network": description["model_name"], "weights": description["fingerprint"]}
        self.tile_pixels = TILE_PIXELS // self.traits.cost
        self.inputs = slice(0, 4) if self.traits.inputs == 4 else slice(1, 3)
        self.loaded: Any = None

    def start(self) -> None:
        """Load the SavedModel, which takes seconds; all else about it is known without."""
        with _STARTING:
            if self.loaded:
                return
            start_tensorflow()
            import tensorflow as tf

            try:
                self.loaded = tf.saved_model.load(str(self.path))
            except Exception as error:
                raise UserError(f"cannot load the SavedModel {self.path}: {str(error).splitlines()[0]}") from error

    def assign(self, weights: dict[str, np.ndarray]) -> None:
        """Try other weights of the same network, without exporting them."""
        self.start()
        for variable, name in zip(self.loaded.weights_by_index, read_description(self.path)["weights"], strict=True):
            variable.assign(weights[name])

    def __reduce__(self) -> tuple:
        """It travels to a Dask worker as a name or a path, and each worker loads it once."""
        return _load_once, (
            self.path.parent.name if self.path.is_relative_to(SHIPPED) else self.path,
            self.identity["weights"],
        )

    def inspect(self, frames: np.ndarray) -> Inspection:
        found = self._call("inspect", frames=self._coloured(frames[:, self.inputs]))
        if self.traits.inputs == 2:
            found["sources"] = np.tile(np.arange(4), (len(frames), 1))
        return Inspection(**found)

    def restore(self, gaps: Gaps, job_pixels: int) -> Restored:
        """`job_pixels`, the size of the whole job, alone picks the signature, so that its parts agree."""
        import tensorflow as tf

        # TensorFlow's other builds may lack XLA for the CPU.
        fused = (
            job_pixels >= FUSE_FROM_PIXELS and sys.platform == "linux" and "restore_compiled" in self.loaded.signatures
        )
        while True:
            try:
                return self._tiled(gaps, fused)
            except tf.errors.ResourceExhaustedError as error:
                if self.tile_pixels < (3 * self.traits.margin) ** 2:
                    raise UserError("out of memory even for the smallest tiles") from error
                self.tile_pixels //= 2

    def _tiled(self, gaps: Gaps, fused: bool) -> Restored:
        (count, times), (height, width), stride = gaps.t.shape, gaps.frames.shape[2:], self.traits.displacements
        result = Restored(
            np.empty((count, times, height, width), "float32"),
            np.empty((count, times, -(-height // stride), -(-width // stride), 4), "float32") if stride else None,
        )
        for rows, columns in tiles(height, width, self.traits.margin, self.tile_pixels):
            tile = gaps.view((..., rows.read, columns.read))
            for planes, moments in self._calls(tile):
                part = self._restore(replace(tile[planes], t=tile.t[planes, moments]), fused)
                for whole, piece, step in zip(result, part, (1, stride), strict=True):
                    if whole is not None and piece is not None:
                        (y, tile_y), (x, tile_x) = rows.within(step), columns.within(step)
                        whole[planes, moments, y, x] = piece[:, :, tile_y, tile_x]
        return result

    def _calls(self, tile: Gaps) -> list[tuple[slice, slice]]:
        """The planes and the times of each call. The times of one gap share the encoder's work, so they come first."""
        (count, times), pixels = tile.t.shape, math.prod(tile.frames.shape[2:])
        moments = (
            times if self.traits.n_IF else math.ceil(times / math.ceil(times / max(1, self.tile_pixels // pixels)))
        )
        planes = batch_size(pixels * moments, min(BATCH_PIXELS, self.tile_pixels)) * (3 if self._joins(tile) else 1)
        return [
            (slice(plane, plane + planes), slice(moment, moment + moments))
            for plane in range(0, count, planes)
            for moment in range(0, times, moments)
        ]

    def _restore(self, gaps: Gaps, fused: bool) -> Restored:
        count = len(gaps.t)
        if self._joins(gaps):
            return self._restore_colours(gaps)
        if fused and count & (count - 1):
            # XLA compiles for each shape, so batches come in powers of two.
            gaps = gaps[np.arange(1 << count.bit_length()) % count]
        frames = self._coloured(gaps.frames[:, self.inputs])
        guide = {"guide": frames if gaps.guide is None else self._coloured(gaps.guide)} if self.traits.guided else {}
        name = "restore_compiled" if fused else "restore_default"
        outputs = self._call(name, frames=frames, low=gaps.low, span=gaps.span, t=gaps.t, **guide)
        grey = outputs["frames"][..., 0] if self.traits.channels == 1 else outputs["frames"].mean(-1)
        return Restored(grey[:count], outputs["displacements"][:count] if self.traits.displacements else None)

    def _restore_colours(self, gaps: Gaps) -> Restored:
        low = gaps.low.reshape(-1, 3).min(1)
        span = (gaps.low + gaps.span).reshape(-1, 3).max(1) - low
        frames = np.moveaxis(gaps.frames.reshape(-1, 3, *gaps.frames.shape[1:])[:, :, self.inputs], 1, -1)
        outputs = self._call("restore_default", frames=frames, low=low, span=span, t=gaps.t[::3])
        planes = np.concatenate(np.moveaxis(outputs["frames"], -1, 1))
        return Restored(planes, outputs["displacements"].repeat(3, 0) if self.traits.displacements else None)

    def _joins(self, gaps: Gaps) -> bool:
        return gaps.rgb and self.traits.channels == 3

    def _coloured(self, planes: np.ndarray) -> np.ndarray:
        return np.broadcast_to(planes[..., None], (*planes.shape, self.traits.channels))

    def _call(self, signature: str, **arrays: np.ndarray) -> dict[str, np.ndarray]:
        import tensorflow as tf

        outputs = self.loaded.signatures[signature](**{name: tf.constant(array) for name, array in arrays.items()})
        return {name: np.asarray(value) for name, value in outputs.items()}


@functools.lru_cache(4)
def _load_once(source: str | Path, fingerprint: str) -> SavedRunner:
    runner = SavedRunner(find_savedmodel(source))
    if runner.identity["weights"] != fingerprint:
        raise UserError(f"this worker has other weights for {source}")
    runner.start()
    return runner


def batch_size(pixels_each: int, most_pixels: int = BATCH_PIXELS) -> int:
    """The largest power of two that fits, from 1 to 64."""
    return min(64, 1 << max(0, (most_pixels // pixels_each).bit_length() - 1))
