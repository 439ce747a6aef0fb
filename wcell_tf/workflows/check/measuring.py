"""From one channel's trials to its figures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from skimage.segmentation import expand_labels

from wcell_tf.metrics.noise import continuity
from wcell_tf.metrics.objects import Finder, Matches, Traces, match, peaks_kept, traces
from wcell_tf.metrics.restoration import score
from wcell_tf.workflows.check.figures import ChannelFigures, FactorFigures, Moment, ObjectFigures, TraceFigures
from wcell_tf.workflows.check.trials import FACTORS, Scene, Trial

WORST_MOMENTS = 3
MARGIN = 2  # pixels around a found region, so that its trace holds the whole object
MISSED = 0.5  # a peak that keeps less of its height than this


class Comparison(NamedTuple):
    """One trial, measured."""

    scene: Scene
    trial: Trial
    moments: list[Moment]  # these two have an entry for each hidden frame
    matches: list[Matches]
    traces: Traces


@dataclass(frozen=True)
class Measured:
    figures: ChannelFigures
    comparisons: dict[int, list[Comparison]]


def measure_channel(scenes: list[Scene]) -> Measured:
    noise = float(np.sqrt(np.average([s.noise**2 for s in scenes], weights=[s.valid.sum() for s in scenes])))
    compared = [_compare(scene) for scene in scenes]
    comparisons = {factor: found for factor in FACTORS if (found := [c[factor] for c in compared if factor in c])}
    factors = {factor: _figures(found, factor, noise) for factor, found in comparisons.items()}
    return Measured(ChannelFigures(noise, *continuity([scene.true for scene in scenes]), factors), comparisons)


def _compare(scene: Scene) -> dict[int, Comparison]:
    find = Finder.fit(scene.true, scene.noise)
    objects = [find(frame, valid) for frame, valid in zip(scene.true, scene.valid, strict=True)]
    regions = scene.run.labels
    if regions is None:
        regions = np.broadcast_to(_fixed_regions(scene, find), scene.true.shape)
    result = {}
    for factor, trial in scene.trials.items():
        moments, matches = [], []
        for t in trial.hidden:
            squares = np.square(trial.restored[t] - trial.true[t], dtype=float).sum() / max(trial.valid[t].sum(), 1)
            moments.append(Moment(int(scene.run.frames[t]) + 1, scene.run.z + 1, float(np.sqrt(squares))))
            matches.append(match(objects[t], find(trial.restored[t], scene.valid[t])))
        found = traces(trial.true, trial.restored, regions[: len(trial.true)], find.sign)
        result[factor] = Comparison(scene, trial, moments, matches, found)
    return result


def _fixed_regions(scene: Scene, find: Finder) -> np.ndarray:
    """From the mean frame, in which kept and hidden frames weigh alike and the noise of neither picks the pixels."""
    always = scene.valid.min(0)
    mean = scene.true.mean(0, keepdims=True)
    find = Finder.fit(mean, scene.noise / np.sqrt(len(scene.true)), find.sign)
    return expand_labels(find(mean[0], always).labels, MARGIN) * always


def _figures(comparisons: list[Comparison], factor: int, noise: float) -> FactorFigures:
    trials = [comparison.trial for comparison in comparisons]
    true, restored, blended, valid = (np.concatenate([t[k][t.hidden] for t in trials]) for k in range(4))
    squared_error = float(np.square(restored - true, dtype=float).sum() / max(valid.sum(), 1))
    spread = float(np.sqrt(np.mean([frame.var(dtype=float) for frame in true])))
    moments = [moment for comparison in comparisons for moment in comparison.moments]
    return FactorFigures(
        gaps=len({moment.frame for moment in moments}) // (factor - 1),
        **score(restored, blended, true)._asdict(),
        rmse=squared_error**0.5,
        error_over_noise=squared_error**0.5 / noise if noise else None,
        excess_error=max(0.0, squared_error - noise**2) ** 0.5 / (spread or 1),
        objects=_object_figures([found for comparison in comparisons for found in comparison.matches]),
        traces=_trace_figures(comparisons),
        worst_moments=sorted(moments, key=lambda moment: -moment.rmse)[:WORST_MOMENTS],
    )


def _object_figures(matches: list[Matches]) -> ObjectFigures | None:
    true_count, restored_count, clear, lost, invented = np.mean([found[:5] for found in matches], 0).tolist()
    if not clear:
        return None
    distances = np.concatenate([found.distances for found in matches])
    true, restored = np.concatenate([found.areas for found in matches]).T
    paired = (None,) * 4
    if distances.size:
        paired = np.array(
            [*np.quantile(distances, (0.5, 0.9)), np.median(true), np.median(restored / true) - 1]
        ).tolist()
    return ObjectFigures(true_count, restored_count, lost / clear, invented / clear, *paired)


def _trace_figures(comparisons: list[Comparison]) -> TraceFigures | None:
    true, restored = (np.concatenate([c.traces[k][:, c.trial.hidden].ravel() for c in comparisons]) for k in (0, 1))
    if not true.any():
        return None
    kept = np.concatenate([peaks_kept(*pair) for c in comparisons for pair in zip(*c.traces, strict=True)])
    brightness = np.abs(true).mean()
    return TraceFigures(
        regions=sum(len(comparison.traces.true) for comparison in comparisons),
        bias=float(np.mean(restored - true) / brightness),
        error=float(np.sqrt(np.mean(np.square(restored - true))) / brightness),
        peaks=len(kept),
        missed_peaks=int(np.sum(kept < MISSED)),
        peak_height_kept=float(np.median(kept)) if kept.size else None,
    )
