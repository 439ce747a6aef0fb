"""The public face of inference: `load_model` and `Model.interpolate`."""

import dataclasses
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.arrays import Layout, collect, interpolate_lazily
from wcell_tf.inference.estimator import Estimator, Quality
from wcell_tf.inference.job import Fill, check_axes, plan
from wcell_tf.inference.runners import BlendRunner, Runner, SavedRunner
from wcell_tf.movies import Movie
from wcell_tf.store import find_savedmodel
from wcell_tf.traits import Traits


@dataclasses.dataclass(frozen=True)
class Model:
    name: str
    runner: Runner = dataclasses.field(repr=False)

    @property
    def traits(self) -> Traits:
        return self.runner.traits

    def interpolate(
        self,
        movie: Any,
        factor: int | None = None,
        axes: str | None = None,
        *,
        along: str = "T",
        texture: bool = False,
        quality: Quality = "fast",
        interval: float | None = None,
        fill: Fill | Literal["blank"] = (),
    ) -> Any:
        """The movie with `factor - 1` new frames in each gap, in its own dtype and order of axes.

        `movie` is a NumPy array, a Dask array (the result is then lazy) or a `Movie`. `axes` names an array's axes:
        C is channels, S is RGB samples, and any other letter beside T, Y and X counts separate movies. It may be
        left out for TYX. `interval` resamples a `Movie` to that many seconds a frame, in place of a factor. `fill`
        lists frames to replace, counted from 0, and may hold "blank".
        """
        estimator, along = Estimator(self.runner, texture, quality), along.upper()
        check_axes(movie, axes, along)
        fill = ["blank"] if isinstance(fill, str) and fill == "blank" else list(fill)
        if isinstance(movie, Movie):
            job = plan(movie, factor, interval, fill, along)
            return collect(job, estimator).reshape(job.result.shape)
        lazy = hasattr(movie, "__dask_graph__")
        array = movie if lazy else np.asarray(movie)
        layout = Layout(axes or along + "YX", array.shape, along)
        if lazy:
            if interval or fill:
                raise UserError("a Dask array takes a factor only, without interval or fill")
            return interpolate_lazily(array, layout, factor or 0, estimator)
        arranged = layout.arrange(array)
        result = collect(plan(layout.movie(arranged), factor, interval, fill), estimator)
        return layout.restore(result.reshape(-1, *arranged.shape[1:]))

    def notes(self, factor: int | None) -> list[str]:
        """What a user should know of this model at this factor."""
        fixed = self.traits.n_IF
        if fixed is None or (factor and (fixed + 1) % factor == 0):
            return []
        return [f"{self.name} computes {fixed} evenly spaced frames a gap; other times are linear blends of those"]


def load_model(source: str | os.PathLike[str] = "default") -> Model:
    """A shipped model ("default", "wcell16", "atca"), "blend", a training run's folder or a SavedModel."""
    model = find_model(source)
    model.runner.start()
    return model


def find_model(source: str | os.PathLike[str]) -> Model:
    """At once and without TensorFlow, but its runner has yet to be started."""
    return Model(
        os.fspath(source),
        BlendRunner()
        if source == "blend"
        else SavedRunner(find_savedmodel(source if isinstance(source, str) else Path(source))),
    )
