"""The whole check of one movie."""

from collections import defaultdict
from typing import Any

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.model import Model, ModelSource, find_model
from wcell_tf.inference.plan import Plan
from wcell_tf.inference.request import Request
from wcell_tf.movies import Movie, as_movie, describe
from wcell_tf.progress import OnProgress, Progress, ignore
from wcell_tf.workflows.check.advice import advise_channel, advise_movie
from wcell_tf.workflows.check.figures import Advice
from wcell_tf.workflows.check.masks import open_labels
from wcell_tf.workflows.check.measuring import measure_channel
from wcell_tf.workflows.check.result import ChannelResult, CheckResult
from wcell_tf.workflows.check.sampling import MOST_CHANNELS, Sample, sample
from wcell_tf.workflows.check.trials import FACTORS, Scene, restore_run

COLOURS = ("red", "green", "blue", "alpha")


def check_movie(
    movie: Any,
    model: Model | ModelSource = None,
    *,
    axes: str | None = None,
    labels: Any = None,
    along: str = "T",
    series: int | None = None,
    progress: OnProgress = ignore,
) -> CheckResult:
    """Hides measured frames of a `Movie`, a file or an array, restores them, and says how well that went.

    `labels` (a file or an array) names the objects whose intensity is traced: one mask, or one for each frame.
    `axes` may be left out for a TYX array. `series` picks one movie of a file that holds several.
    """
    along = along.upper()
    movie = as_movie(movie, axes, along, series)
    source = Plan(movie, Request(2, along=along)).source
    chosen = sample(source, None if labels is None else open_labels(labels, movie, along))
    if not chosen.runs:
        raise UserError("the check needs three measured, evenly spaced frames in a row that are not blank")
    model = find_model(model)
    scenes: dict[int, list[Scene]] = defaultdict(list)
    for done, run in enumerate(chosen.runs):
        progress(Progress("checking", done, len(chosen.runs) + 1))
        for channel, scene in restore_run(run, model, movie.rgb and len(run.channels) >= 3, along):
            scenes[channel].append(scene)
    progress(Progress("checking", len(chosen.runs), len(chosen.runs) + 1))
    channels = [_channel(movie, index, scenes[index]) for index in range(movie.sizes.c)]
    # A blank channel has nothing to lose, but one that was skipped may.
    deciding = [found.advice for index, found in enumerate(channels) if found.measured or index >= MOST_CHANNELS]
    interval = min(run.step for run in chosen.runs) if source.interval or source.times is not None else None
    model_notes = dict.fromkeys(note for factor in FACTORS for note in model.notes(factor))
    return CheckResult(
        name=f"{movie.sources[0].name if movie.sources else 'array'} {movie.name}".strip(),
        description=describe(movie),
        model=model.name,
        along=along,
        advice=advise_movie(deciding, interval, along),
        channels=channels,
        sampled=_sampled(chosen, source, along) | {"interval_s": interval},
        notes=[*movie.notes, *chosen.notes, *model_notes],
    )


def _channel(movie: Movie, index: int, scenes: list[Scene]) -> ChannelResult:
    given = movie.channels[index].name if movie.channels else None
    name = given or (COLOURS[index] if movie.rgb and index < len(COLOURS) else f"channel {index + 1}")
    if scenes:
        measured = measure_channel(scenes)
        return ChannelResult(name, advise_channel(measured.figures), measured)
    why = "it is blank, or has no three measured, evenly spaced frames in a row"
    if index >= MOST_CHANNELS:
        why = f"the check takes the first {MOST_CHANNELS} channels"
    return ChannelResult(name, Advice("inconclusive", 1, f"Not checked: {why}."))


def _sampled(chosen: Sample, movie: Movie, along: str) -> dict[str, Any]:
    height, width = chosen.runs[0].pixels.shape[2:]
    runs = [
        {
            "first_frame": int(run.frames[0]) + 1,
            "last_frame": int(run.frames[-1]) + 1,
            "z": run.z + 1,
            "channels": run.channels.tolist(),
            "top": run.corner[0],
            "left": run.corner[1],
        }
        for run in chosen.runs
    ]
    frames, depths = ("slices", "time points") if along == "Z" else ("frames", "slices")
    count = np.unique(np.concatenate([run.frames for run in chosen.runs])).size
    parts = [f"{count} of {movie.sizes.t} {frames}"]
    if movie.sizes.z > 1:
        parts.append(f"{len({run.z for run in chosen.runs})} of {movie.sizes.z} {depths}")
    if (height, width) != movie.sizes[3:]:
        parts.append(f"the busiest {height}x{width} of {movie.sizes.y}x{movie.sizes.x} pixels")
    text = f"Checked {'' if chosen.whole else 'a sample: '}{', '.join(parts)}."
    return {"text": text, "whole": chosen.whole, "height": height, "width": width, "runs": runs}
