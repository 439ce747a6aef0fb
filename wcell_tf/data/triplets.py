"""The folder layouts of the Vimeo-90k, UCF101 and Middlebury interpolation benchmarks."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from wcell_tf.errors import UserError

Triplet = tuple[Path, Path, Path]  # first, true middle, last
UCF101_NAMES = (("frame_00.png", "frame_01_gt.png", "frame_02.png"), ("frame0.png", "frame1.png", "frame2.png"))


def find_triplets(folder: Path) -> dict[str, list[Triplet]]:
    """A benchmark's triplets by split. Empty where the folder has none of the layouts."""
    if (folder / "sequences").is_dir() and any(folder.glob("tri_*list.txt")):
        lists = {"train": "tri_trainlist.txt", "val": "tri_vallist.txt", "test": "tri_testlist.txt"}
        return {split: _vimeo(folder, folder / name) for split, name in lists.items() if (folder / name).exists()}
    if truths := sorted(folder.glob("other-gt-interp/*/frame10i11.png")):
        scenes = [(folder / "other-data" / truth.parent.name, truth) for truth in truths]
        return {"test": [(scene / "frame10.png", truth, scene / "frame11.png") for scene, truth in scenes]}
    for first, middle, last in UCF101_NAMES:
        if truths := sorted(folder.glob(f"*/{middle}")):
            return {"test": [(truth.with_name(first), truth, truth.with_name(last)) for truth in truths]}
    return {}


def triplet_clips(triplets: list[Triplet]) -> Iterator[np.ndarray]:
    """Each triplet as a 3 x H x W x 3 clip."""
    for triplet in triplets:
        try:
            images = np.stack([np.atleast_3d(imagecodecs.png_decode(path.read_bytes())) for path in triplet])
        except (OSError, ValueError, imagecodecs.PngError) as error:
            raise UserError(f"cannot read the triplet in {triplet[0].parent}: {error}") from error
        yield images[..., :3] if images.shape[-1] >= 3 else images[..., :1].repeat(3, -1)


def _vimeo(folder: Path, listing: Path) -> list[Triplet]:
    sequences = [folder / "sequences" / name for name in listing.read_text("utf-8-sig").split()]
    return [(sequence / "im1.png", sequence / "im2.png", sequence / "im3.png") for sequence in sequences]
