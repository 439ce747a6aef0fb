"""Interpolates movie files: plans every output, refuses what cannot work, and only then does the work."""

import hashlib
import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from wcell_tf.errors import UserError
from wcell_tf.inference.estimator import Estimator
from wcell_tf.inference.job import Fill, Job, plan
from wcell_tf.inference.model import find_model
from wcell_tf.inference.runners import batch_size
from wcell_tf.inference.streaming import ErrorModel, prefetched
from wcell_tf.inference.timeline import MAX_FRAMES
from wcell_tf.movies import (
    Channel,
    Movie,
    check_output,
    create_movie,
    describe,
    open_movie,
    open_movies,
    select_movies,
    write_preview,
)
from wcell_tf.version import VERSION
from wcell_tf.workflows.outputs import check_file, tagged
from wcell_tf.workflows.settings import InterpolateOptions


@dataclass(frozen=True)
class Task:
    job: Job
    output: Path
    uncertainty: Path | None
    preview: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.output, self.uncertainty, self.preview) if path]

    @property
    def movies(self) -> dict[Path, Movie]:
        """Each movie to write, by its path."""
        result = self.job.result
        if not self.uncertainty:
            return {self.output: result}
        errors = replace(
            result,
            dtype=np.dtype("float32"),
            rgb=False,
            channels=tuple(Channel(channel.name) for channel in result.channels),
            provenance={**result.provenance, "content": "expected error"},
        )
        return {self.output: result, self.uncertainty: errors}


class Interpolation:
    def __init__(self, options: InterpolateOptions) -> None:
        if options.preview and not options.preview.lower().endswith(".mp4"):
            raise UserError("--preview takes a name that ends in .mp4")
        self.options, self.fill, self.model = options, parse_fill(options.fill), find_model(options.model)
        self.estimator = Estimator(self.model.runner, options.texture, options.quality)

    def run_file(self, source: Path, output: Path) -> None:
        movies, left_out = self.open(source)
        tags = [movie.name if len(movies) > 1 else "" for movie in movies]
        tasks = [self.task(movie, tagged(output, tag), tag) for movie, tag in zip(movies, tags, strict=True)]
        for task in tasks:
            self.check(task)
        for line in (*left_out, *self.model.notes(self.options.factor)):
            print(line)
        for task in tasks:
            self.run(task)

    def open(self, source: Path) -> tuple[list[Movie], list[str]]:
        movies = open_movies(source, axes=self.options.axes, along=self.options.along)
        return select_movies(movies, along=self.options.along, series=self.options.series)

    def task(self, movie: Movie, output: Path, tag: str) -> Task:
        """`tag` tells this movie's preview and uncertainty from those of the others."""
        options = self.options
        job = plan(movie, options.factor, options.interval, self.fill, options.along)
        settings = {key: getattr(options, key) for key in ("factor", "interval", "along", "axes", "texture", "quality")}
        provenance = {
            "software": f"wcell_tf {VERSION}",
            "model": Path(self.model.name).name,
            **self.model.runner.identity,
            **settings,
            "fill": list(options.fill),
            "source": movie.sources[0].name,
            "source_digest": _digest(movie),
            **({"earlier": dict(movie.provenance)} if movie.provenance else {}),
        }
        extras = (tagged(Path(name), tag) if name else None for name in (options.uncertainty, options.preview))
        return Task(replace(job, result=replace(job.result, provenance=provenance)), output, *extras)

    def check(self, task: Task, other_inputs: Sequence[Path] = ()) -> None:
        if len({path.resolve() for path in task.paths}) < len(task.paths):
            raise UserError("the output, --uncertainty and --preview need different names")
        inputs = (*task.job.source.sources, *other_inputs)
        for path, movie in task.movies.items():
            check_output(path, replace(movie, sources=inputs), overwrite=self.options.overwrite)
        if task.preview:
            check_file(task.preview, inputs, self.options.overwrite)

    def run(self, task: Task) -> None:
        job, result = task.job, task.job.result
        print(
            f"read {' '.join(filter(None, (result.sources[0].name, result.name)))}: {describe(job.original)}",
            flush=True,
        )
        for line in (*result.notes, *job.notes):
            print(f"  {line}", flush=True)
        self.model.runner.start()
        errors = self._calibrate(job) if task.uncertainty else None
        with ExitStack() as stack:
            writers = [
                stack.enter_context(create_movie(*item, overwrite=self.options.overwrite))
                for item in task.movies.items()
            ]
            frames = prefetched(job.frames(self.estimator, errors), batch_size(math.prod(result.sizes[2:])))
            stack.callback(frames.close)
            for frame in tqdm(frames, total=result.sizes.t * result.sizes.z, unit="frame", leave=False, smoothing=0.02):
                for write, pixels in zip(writers, (frame.pixels, frame.error), strict=False):
                    write(frame.t, frame.z, pixels)
        computed = np.count_nonzero(~result.measured)
        print(f"wrote {task.output}: {describe(result)}; {computed} of {result.measured.size} planes are computed")
        if task.uncertainty:
            print(f"wrote {task.uncertainty}: expected errors; nine true values in ten lie within 1.645 times these")
        if task.preview:
            write_preview(task.preview, open_movie(task.output, along=job.along), along=job.along)
            print(f"wrote {task.preview}")

    def _calibrate(self, job: Job) -> ErrorModel:
        from wcell_tf.inference.calibration import calibrate

        return calibrate(job, self.estimator)


def parse_fill(words: Sequence[str]) -> Fill:
    """Frame numbers and ranges that count from 1, as indices."""
    fill: list = []
    for word in words:
        if word == "blank":
            fill.append(word)
        elif (match := re.fullmatch(r"(\d+)(?:-(\d+))?", word)) and 0 < int(match[1]) <= int(
            match[2] or match[1]
        ) <= MAX_FRAMES:
            fill += range(int(match[1]) - 1, int(match[2] or match[1]))
        else:
            raise UserError(
                f"--fill takes frame numbers from 1, ranges and 'blank', such as 5,9-11,blank; not {word!r}"
            )
    return fill


def _digest(movie: Movie) -> str:
    """Of the size and the first and last frames: enough to tell a finished output from that of another input."""
    ends = (movie.read(0, 0), movie.read(movie.sizes.t - 1, movie.sizes.z - 1))
    return hashlib.sha256(repr(movie.sizes).encode() + b"".join(end.tobytes() for end in ends)).hexdigest()[:16]
