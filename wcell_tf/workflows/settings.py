"""The options of the workflows. They import nothing heavy, so that a command can check its flags at once."""

from dataclasses import dataclass
from typing import Literal

from wcell_tf.options import option
from wcell_tf.recipe import SceneKind

AXES_HELP = "The file's axes, such as TZYX, where it does not name them or names them wrongly."
MODEL_HELP = "default, wcell16, atca, blend, or the folder of a run or a SavedModel."


@dataclass(frozen=True)
class PrepareOptions:
    data_dir: str | None = option(None, "The new folder to write.")
    n_IF: int = option(
        3, "New frames a gap. The records serve any IF; this one sizes the splits and is the default.", 1
    )
    labels: tuple[str, ...] = option((), "One label mask a movie: cut a patch around each cell.")
    axes: str | None = option(None, AXES_HELP)
    rgb: bool = option(False, "Keep the colours of RGB movies together, for an RGB model.")
    simulate: SceneKind | None = option(None, "Add simulated movies of this kind.")
    simulated_movies: int = option(205, "How many.", 1)
    simulated_frames: int = option(13, "Their length. Objects move a gap's worth in four frames.", 3, 1024)
    simulated_size: int = option(100, "Their height and width.", 16, 512)
    seed: int = option(0, "Seeds the split and the simulator.", 0, 2**18)


@dataclass(frozen=True)
class InterpolateOptions:
    factor: int | None = option(None, "Make this many frames of each one: 4 adds three to each gap.", 2)
    interval: float | None = option(None, "In place of a factor: resample to this many seconds a frame.")
    fill: tuple[str, ...] = option((), "Frames to replace, counted from 1 as in Fiji, and blank ones: 5,9-11,blank.")
    model: str = option("default", MODEL_HELP)
    axes: str | None = option(None, AXES_HELP)
    along: Literal["T", "Z"] = option("T", "The axis to interpolate: time or slices.")
    series: int | None = option(None, "Only this position or series, counted from 0.", 0)
    texture: bool = option(False, "Give new frames the grain of measured ones. For looking, not for measuring.")
    quality: Literal["fast", "best"] = option("fast", "best averages several estimates, and takes longer.")
    uncertainty: str | None = option(None, "Also write each new pixel's expected error to this file.")
    preview: str | None = option(None, "Also write a small .mp4 to look at.")
    output_dir: str | None = option(None, "Run a batch: every argument is an input, and outputs go here.")
    output_format: Literal["auto", "tif", "ome.tif", "ome.zarr", "frames"] = option("auto", "Of a batch's outputs.")
    overwrite: bool = option(False, "Replace outputs that exist.")


@dataclass(frozen=True)
class FinetuneOptions:
    output_dir: str | None = option(None, "The new folder for the model, which then works as --model.")
    model: str = option("default", "The model to start from.")
    minutes: float = option(5.0, "How long to train.", 0.01)
    axes: str | None = option(None, AXES_HELP)
    series: int | None = option(None, "Only this position or series, counted from 0.", 0)
    seed: int = option(0, "Seeds the windows and the simulator.", 0, 2**18)


@dataclass(frozen=True)
class EvaluateOptions:
    data_dir: str | None = option(None, "A prepared folder, or a Vimeo-90k, UCF101 or Middlebury folder.")
    model: tuple[str, ...] = option((), "Models to score beside the baselines: names, runs or SavedModels.")
    n_IF: int | None = option(None, "New frames a gap. Default: as prepared.", 1)
    split: Literal["train", "val", "test"] = option("test", "The part of the data to score.")
    csv: str | None = option(None, "The CSV file to write. Default: the first free evaluation-N.csv.")
    overwrite: bool = option(False, "Replace that file if it exists.")


@dataclass(frozen=True)
class CheckOptions:
    report: str | None = option(None, "The HTML page to write.")
    json: str | None = option(None, "The JSON file to write.")
    model: str = option("default", MODEL_HELP)
    labels: str | None = option(None, "A label image of the objects to trace: one mask, or one for each frame.")
    axes: str | None = option(None, AXES_HELP)
    along: Literal["T", "Z"] = option("T", "The axis to check: time or slices.")
    series: int | None = option(None, "The position or series, counted from 0, of a file that holds several.", 0)
    overwrite: bool = option(False, "Replace outputs that exist.")
