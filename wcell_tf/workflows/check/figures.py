"""What a check finds. The fields' names are the keys of the JSON; a figure that cannot be measured is None."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["holds", "loses", "inconclusive"]


@dataclass(frozen=True)
class ObjectFigures:
    true_count: float  # a hidden frame
    restored_count: float
    lost: float  # shares of the clear true objects
    invented: float
    position_error_px: float | None  # the median
    position_error_p90_px: float | None
    true_area_px: float | None  # the median
    area_bias: float | None


@dataclass(frozen=True)
class TraceFigures:
    regions: int
    bias: float  # shares of the regions' brightness beyond the background
    error: float
    peaks: int
    missed_peaks: int
    peak_height_kept: float | None


@dataclass(frozen=True)
class Moment:
    frame: int  # both count from 1, as in Fiji
    z: int
    rmse: float


@dataclass(frozen=True)
class FactorFigures:
    gaps: int  # in time: the slices of one gap count once
    gain_db: float
    beyond_blur_db: float
    contrast: float
    rmse: float
    error_over_noise: float | None
    excess_error: float  # what noise does not explain, over the frames' standard deviation
    objects: ObjectFigures | None
    traces: TraceFigures | None
    worst_moments: list[Moment]


@dataclass(frozen=True)
class ChannelFigures:
    noise: float
    neighbour_likeness: float
    order_by_chance: float
    factors: dict[int, FactorFigures]


@dataclass(frozen=True)
class Advice:
    status: Status
    factor: int  # how many times less often to image; 1 unless the status is "holds"
    text: str
