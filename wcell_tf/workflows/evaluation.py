"""The papers' table: models beside the baselines, on every window of a split."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from wcell_tf.data.records import Records
from wcell_tf.data.triplets import find_triplets, triplet_clips
from wcell_tf.errors import UserError
from wcell_tf.inference.model import Model, load_model
from wcell_tf.inference.pixels import to_dtype
from wcell_tf.metrics.baselines import BASELINES
from wcell_tf.metrics.image_quality import Quality, psnr, quality
from wcell_tf.movies import atomic_output

COLUMNS = ("model", "MSE", "PSNR", "SSIM", "IE")
SSIM_WINDOW = 11


def evaluate(data_dir: Path, names: Sequence[str], split: str = "test", n_IF: int | None = None) -> dict[str, Quality]:
    """Each method's mean over the new frames.

    PSNR is that of the mean MSE, as in W-Cell-Net; for RGB triplets it is the mean of the frames' PSNRs, as in ATCA.
    """
    if triplets := find_triplets(data_dir):
        clips, n_IF, per_frame = triplet_clips(triplets.get(split, [])), 1, True
    else:
        records = Records(data_dir)
        clips, n_IF = records.clips(split), n_IF or records.n_IF
        per_frame = records.channels == 3 and n_IF == 1
    models = [load_model(name) for name in names]
    for note in (note for model in models for note in model.notes(n_IF + 1)):
        print(note)
    scores: dict[str, list[Quality]] = {name: [] for name in (*BASELINES, *names)}
    for clip in tqdm(clips, unit="clip", leave=False):
        # 16-bit cameras fill an unknown part of their type, so there the clip's own range is the peak.
        zero, peak = (
            (0.0, 255.0) if clip.dtype == np.uint8 else (float(clip.min()), float(clip.max()) - float(clip.min()))
        )
        if peak and min(clip.shape[1:3]) >= SSIM_WINDOW:
            for name, predicted, true in _predictions(clip, n_IF + 1, models):
                scores[name].append(quality(predicted.astype(float) - zero, true.astype(float) - zero, peak))
    if not scores["WF"]:
        raise UserError(f"the {split} split of {data_dir} has no window of {n_IF + 2} frames")
    means = {name: Quality(*np.mean(rows, 0).tolist()) for name, rows in scores.items()}
    return means if per_frame else {name: mean._replace(psnr=psnr(mean.mse)) for name, mean in means.items()}


def _predictions(clip: np.ndarray, gap: int, models: Sequence[Model]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Every window, by thinning the clip from each phase. All methods are rounded to the clip's type."""
    for phase in range(min(gap, len(clip) - gap)):
        kept = clip[phase::gap]
        new = [index for index in range((len(kept) - 1) * gap) if index % gap]
        for name, baseline in BASELINES.items():
            for index in new:
                first, last = kept[index // gap : index // gap + 2].astype(float)
                yield name, to_dtype(baseline(first, last, index % gap / gap), None, clip.dtype), clip[phase + index]
        for model in models:
            restored = model.interpolate(kept, gap, "TYXS" if clip.shape[-1] == 3 else "TYXC")
            yield from ((model.name, restored[index], clip[phase + index]) for index in new)


def format_table(table: dict[str, Quality]) -> str:
    width = max(map(len, (*table, COLUMNS[0])))
    rows = [f"{name:{width}} {q.mse:10.3e} {q.psnr:10.2f} {q.ssim:10.4f} {q.ie:10.2f}" for name, q in table.items()]
    return "\n".join([" ".join([f"{COLUMNS[0]:{width}}", *(f"{column:>10}" for column in COLUMNS[1:])]), *rows])


def write_csv(table: dict[str, Quality], path: Path) -> None:
    with atomic_output(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        rows = [["'" * name.startswith(tuple("=+-@\t\r")) + name, *scores] for name, scores in table.items()]
        csv.writer(file).writerows([COLUMNS, *rows])
