"""Names and guards for outputs that are not movies: previews, reports, tables and new folders."""

from collections.abc import Sequence
from pathlib import Path

from wcell_tf.errors import UserError
from wcell_tf.movies import movie_stem
from wcell_tf.movies.atomic import staging_folder


def tagged(path: Path, tag: str) -> Path:
    """`out.ome.tif` with the tag `P1` is `out_P1.ome.tif`."""
    stem = movie_stem(path).removesuffix(".mp4")
    return path.with_name(f"{stem}_{tag}{path.name[len(stem) :]}") if tag else path


def check_new_folder(folder: Path, flag: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not empty; choose another {flag}")


def check_file(path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse, before the long work, a file that cannot or must not be written."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"the output {path} is an input; choose another name")
    if path.exists() and any(source.resolve() in path.resolve().parents for source in inputs):
        raise UserError(f"the output {path} would replace a file inside the input; choose another place")
    if path.exists() and not path.is_file():
        raise UserError(f"the output {path} is not an ordinary file; choose another name")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; pass --overwrite to replace it")
    with staging_folder(path):
        pass
