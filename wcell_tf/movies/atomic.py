"""Outputs appear under their names whole or not at all."""

import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wcell_tf.errors import UserError

_FULL = (errno.ENOSPC, errno.EDQUOT)
_STORAGE_FAULTS = (*_FULL, errno.EFBIG, errno.EIO, errno.EROFS, errno.EACCES)


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a hidden path of the same name to make a file or folder at, and moves that to `path` on success.

    Whatever is at `path` is replaced, a folder only by a folder: the caller decides first whether it may be.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow a link)
    with staging_folder(path) as staging:
        temporary = staging / path.name
        with writing(path, only=_STORAGE_FAULTS):
            yield temporary
        with writing(path):
            if temporary.is_dir() and (path.exists() or path.is_symlink()):
                path.rename(staging / ("old" if path.name != "old" else "older"))
            temporary.replace(path)


@contextmanager
def staging_folder(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`. Making it clears away those that killed runs left for the same output."""
    # A digest keeps the name short and free of glob characters.
    prefix = f".wcell_tf-partial-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}-"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for leftover in path.parent.glob(prefix + "*"):
            shutil.rmtree(leftover, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix=prefix, dir=path.parent))
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def writing(path: Path, only: tuple[int, ...] | None = None) -> Iterator[None]:
    """Turns the operating system's refusals, or `only` some of them, into one line."""
    try:
        yield
    except OSError as error:
        if only is not None and error.errno not in only:
            raise
        cause = "the disk is full" if error.errno in _FULL else error.strerror or str(error)
        if isinstance(error, FileExistsError | NotADirectoryError):
            cause = "a file is in the way of its folder"
        raise UserError(f"cannot write {path}: {cause}") from error
