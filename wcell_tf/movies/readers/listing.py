from pathlib import Path

from wcell_tf.movies.readers import is_zarr, reader_for


def list_movies(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and (reader_for(p) or is_zarr(p)))
