"""From figures to advice. It never rests on the gain, which shuffled frames and pure noise earn too, by denoising."""

import math
from collections.abc import Iterator

from wcell_tf.workflows.check.figures import Advice, ChannelFigures, FactorFigures, ObjectFigures, TraceFigures

LEAST_GAPS = 4
LEAST_LIKENESS = 0.1
MOST_CHANCE = 0.001
MOST_ERROR_OVER_NOISE = 1.5  # blending two frames of a still sample gives 1.22 to 1.3
MOST_EXCESS_ERROR = 0.05  # lets a nearly noiseless movie pass
MOST_LOST = 0.05
MOST_POSITION_ERROR = (0.5, 0.1)  # the median: pixels, or a share of the objects' diameter if that is more
MOST_POSITION_ERROR_P90 = (1.5, 0.25)
MOST_AREA_BIAS = 0.1
MOST_BRIGHTNESS_BIAS = 0.02
MOST_MISSED_PEAKS = 0.05
LEAST_PEAK_HEIGHT = 0.85


def advise_channel(figures: ChannelFigures) -> Advice:
    if doubt := _doubt(figures):
        return Advice("inconclusive", 1, doubt)
    best, sentences = 1, []
    for factor, found in figures.factors.items():
        if found.gaps < LEAST_GAPS:
            sentences.append(f"Too few frames to judge factor {factor}.")
            break
        if lost := losses(found):
            sentences.append(f"At factor {factor}, {'; '.join(lost)}.")
            break
        best = factor
    if best == 1:
        return Advice("loses", 1, sentences[0])
    return Advice("holds", best, " ".join([_cost(best, figures.factors[best]), *sentences]))


def advise_movie(channels: list[Advice], interval: float | None, along: str) -> Advice:
    """The channel that does worst decides."""
    statuses = {advice.status for advice in channels}
    if "loses" in statuses:
        keep = "Do not space the slices further apart" if along == "Z" else "Do not image this sample less often"
        text = f"{keep}: measurements change when every second frame is restored. Measure on measured frames."
        return Advice("loses", 1, text)
    if statuses != {"holds"}:
        return Advice("inconclusive", 1, "This check cannot show that the computed frames can be trusted.")
    factor = min(advice.factor for advice in channels)
    if along == "Z":
        return Advice("holds", factor, f"The slices of this sample could lie {factor} times further apart.")
    pace = f" (every {factor * interval:.3g} s, not {interval:.3g} s)" if interval else ""
    return Advice("holds", factor, f"This sample could be imaged {factor} times less often{pace}.")


def losses(found: FactorFigures) -> list[str]:
    """Each limit that this factor breaks, in words."""
    lost = []
    if found.excess_error > MOST_EXCESS_ERROR and (found.error_over_noise or math.inf) > MOST_ERROR_OVER_NOISE:
        lost.append(
            f"the error is {found.error_over_noise:.1f} times the noise"
            if found.error_over_noise
            else f"the error is {found.excess_error:.0%} of the image's contrast"
        )
    lost += _object_losses(found.objects) if found.objects else ()
    lost += _trace_losses(found.traces) if found.traces else ()
    return lost


def _doubt(figures: ChannelFigures) -> str | None:
    first = figures.factors[2]
    if first.gaps < LEAST_GAPS:
        return f"Too short for advice, which needs {2 * LEAST_GAPS + 1} evenly spaced frames."
    if figures.neighbour_likeness < LEAST_LIKENESS or figures.order_by_chance > MOST_CHANCE:
        return (
            "Neighbouring frames are hardly more alike than distant ones: the frames are out of order, too far apart, "
            "or differ only by noise. Any gain over blending here is removed noise."
        )
    if not (first.objects or first.traces or losses(first)):
        return "No objects stand out from the noise, so no measurement could be tested. Give labels to name some."
    return None


def _object_losses(objects: ObjectFigures) -> Iterator[str]:
    if objects.lost > MOST_LOST:
        yield f"{objects.lost:.0%} of objects are lost or misplaced"
    if objects.invented > MOST_LOST:
        yield f"false objects appear ({100 * objects.invented:.0f} for 100 true ones)"
    diameter = 2 * math.sqrt((objects.true_area_px or 0) / math.pi)
    usual, worst = objects.position_error_px or 0, objects.position_error_p90_px or 0
    limits = ((usual, MOST_POSITION_ERROR), (worst, MOST_POSITION_ERROR_P90))
    if any(error > max(pixels, share * diameter) for error, (pixels, share) in limits):
        yield f"positions are off by {usual:.1f} pixels, and one in ten by {worst:.1f}"
    if abs(objects.area_bias or 0) > MOST_AREA_BIAS:
        yield f"areas change by {objects.area_bias:+.0%}"


def _trace_losses(traces: TraceFigures) -> Iterator[str]:
    if abs(traces.bias) > MOST_BRIGHTNESS_BIAS:
        yield f"brightness changes by {traces.bias:+.1%}"
    if traces.missed_peaks > MOST_MISSED_PEAKS * traces.peaks:
        yield f"{traces.missed_peaks} of {traces.peaks} intensity peaks are missed"
    elif traces.peak_height_kept is not None and traces.peak_height_kept < LEAST_PEAK_HEIGHT:
        yield f"intensity peaks keep {traces.peak_height_kept:.0%} of their height"


def _cost(factor: int, found: FactorFigures) -> str:
    costs = [f"an error {found.error_over_noise:.1f} times the noise"] if found.error_over_noise else []
    if found.objects:
        costs.append(f"{found.objects.lost:.0%} of objects lost")
        costs.append(f"positions off by {found.objects.position_error_px or 0:.1f} pixels")
    if found.traces:
        costs.append(f"brightness {found.traces.bias:+.1%}")
    if found.traces and found.traces.peaks:
        costs.append(f"{found.traces.missed_peaks} of {found.traces.peaks} peaks missed")
    return f"Factor {factor} stays within the limits: {', '.join(costs)}."
