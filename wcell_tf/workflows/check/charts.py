"""The page's charts. No name from the user's file is drawn: those stay text, in the page."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wcell_tf.workflows.check.measuring import Comparison, Measured
from wcell_tf.workflows.check.pictures import data_url, display_range

COLOURS = {2: "#0072b2", 4: "#e69f00", 8: "#cc79a7"}  # told apart with any colour vision
SHOWN_TRACES = 3

Shown = dict[int, Comparison]  # one scene, by factor


def charts(measured: Measured) -> dict[str, str]:
    """By name. All but the error over time show one scene: the longest."""
    scene = max((found.scene for found in measured.comparisons[2]), key=lambda scene: len(scene.true))
    shown = {factor: c for factor, found in measured.comparisons.items() for c in found if c.scene is scene}
    figures = {"kymograph": _kymograph(shown), "errors": _errors(measured)}
    if len(shown[2].traces.true):
        figures["traces"] = _traces(shown)
    if measured.figures.factors[2].objects:
        figures["objects"] = _objects(shown)
    return {name: _encoded(figure) for name, figure in figures.items()}


def _kymograph(shown: Shown) -> Figure:
    scene = shown[2].scene
    row = int(scene.true.var(0, dtype=float).sum(1).argmax())
    low, high = display_range(scene)
    stacks = {"true": scene.true} | {f"factor {factor}": found.trial.restored for factor, found in shown.items()}
    figure, panels = _figure(len(stacks), "x, pixels", sharey=True)
    left, frames = scene.run.corner[1], scene.run.frames + 1
    for panel, (title, stack) in zip(panels, stacks.items(), strict=True):
        extent = (left - 0.5, left + stack.shape[2] - 0.5, frames[len(stack) - 1] + 0.5, frames[0] - 0.5)
        panel.imshow(stack[:, row], "gray", vmin=low, vmax=high, aspect="auto", extent=extent, interpolation="nearest")
        panel.set_title(title)
    panels[0].set(ylabel=f"frame, at y = {scene.run.corner[0] + row}", ylim=(frames[-1] + 0.5, frames[0] - 0.5))
    panels[0].locator_params("y", integer=True)
    return figure


def _errors(measured: Measured) -> Figure:
    figure, (panel,) = _figure(1, "frame")
    for factor, comparisons in measured.comparisons.items():
        points = np.array([(moment.frame, moment.rmse) for found in comparisons for moment in found.moments])
        panel.plot(*points.T, "o", markersize=4, color=COLOURS[factor], label=f"factor {factor}")
        worst = measured.figures.factors[factor].worst_moments[0]
        panel.annotate(str(worst.frame), (worst.frame, worst.rmse), (5, 0), textcoords="offset points", va="center")
    panel.axhline(measured.figures.noise, color="black", linestyle=":", label="noise")
    panel.set(ylabel="root mean square error", ylim=(0, 1.05 * panel.get_ylim()[1]))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _traces(shown: Shown) -> Figure:
    true, frames = shown[2].traces.true, shown[2].scene.run.frames + 1
    # Tracked labels that end early give the longer trials fewer regions, so rows match only where the counts do.
    alike = {factor: found.traces.restored for factor, found in shown.items() if len(found.traces.true) == len(true)}
    regions = np.argsort(-true.std(1))[:SHOWN_TRACES]
    figure, panels = _figure(len(regions), "frame")
    for panel, region in zip(panels, regions, strict=True):
        panel.plot(frames[: true.shape[1]], true[region], color="black", linewidth=2.5, label="true")
        for factor, restored in alike.items():
            panel.plot(frames[: restored.shape[1]], restored[region], color=COLOURS[factor], label=f"factor {factor}")
    panels[0].set_ylabel("intensity beyond background")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _objects(shown: Shown) -> Figure:
    figure, (counts, areas, positions) = _figure(3, "frame")
    truth: dict[int, int] = {}
    for factor, found in reversed(shown.items()):
        frames, colour = [moment.frame for moment in found.moments], COLOURS[factor]
        truth |= dict(zip(frames, (match.true_count for match in found.matches), strict=True))
        restored = [match.restored_count for match in found.matches]
        counts.plot(frames, restored, ".", color=colour, label=f"factor {factor}")
        areas.plot(*np.concatenate([match.areas for match in found.matches]).T, ".", color=colour, markersize=2)
        if (distances := np.concatenate([match.distances for match in found.matches])).size:
            positions.ecdf(distances, color=colour)
    counts.plot(*zip(*sorted(truth.items()), strict=True), color="black", label="true")
    counts.set(ylabel="objects", ylim=(0, 1.05 * counts.get_ylim()[1]))
    areas.axline((0, 0), slope=1, color="black", linewidth=0.8)
    areas.set(xlabel="true area, pixels", ylabel="restored area")
    positions.locator_params("x", integer=False)
    positions.set(xlabel="position error, pixels", ylabel="share of objects within it")
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    return figure


def _figure(columns: int, x_label: str, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure((11, 2.8), layout="constrained")
    panels = list(figure.subplots(1, columns, sharey=sharey, squeeze=False, subplot_kw={"xlabel": x_label})[0])
    for panel in panels:
        panel.locator_params("x", integer=True)
    return figure, panels


def _encoded(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100, metadata={"Software": None})
    return data_url("png", buffer.getvalue())
