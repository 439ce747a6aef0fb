"""Fills the HTML template."""

import math
from typing import Any

import jinja2

from wcell_tf.workflows.check.charts import charts
from wcell_tf.workflows.check.measuring import Measured
from wcell_tf.workflows.check.pictures import viewer

MOST_PICTURED = 4  # channels; with the next, it keeps the page to a few MB
PANEL_SIDE = 256  # for one channel; several share its area


def render(report: dict[str, Any], channels: list[Measured | None]) -> str:
    pictured = [(index, measured) for index, measured in enumerate(channels) if measured][:MOST_PICTURED]
    side = int(PANEL_SIDE / math.sqrt(len(pictured)))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["show"] = lambda value, spec: "–" if value is None else format(value, spec)
    pictures = {index: _pictures(measured, side) for index, measured in pictured}
    return environment.get_template("report.html").render(report, pictures=pictures, most_pictured=MOST_PICTURED)


def _pictures(measured: Measured, side: int) -> dict[str, Any]:
    viewers = {
        factor: viewer(max(comparisons, key=lambda found: max(moment.rmse for moment in found.moments)), side)
        for factor, comparisons in measured.comparisons.items()
    }
    return {"viewers": viewers, "charts": charts(measured)}
