"""The list that a folder of frames that we wrote keeps of them. It tells a whole folder, and our own."""

from collections.abc import Iterable
from pathlib import Path

FRAME_LIST = "wcell_tf_frames.txt"


def write_frame_list(folder: Path, names: Iterable[str]) -> None:
    (folder / FRAME_LIST).write_text("".join(f"{name}\n" for name in names))


def read_frame_list(folder: Path) -> list[str]:
    """Empty for anyone else's folder."""
    return (folder / FRAME_LIST).read_text("latin-1").split() if (folder / FRAME_LIST).is_file() else []
