"""The one way to write. An output is guarded, locked and staged, and appears under its name whole or not at all."""

import errno
import hashlib
import itertools
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wcell_tf.errors import UserError

STAGING_PREFIX = ".wcell_tf-partial-"

_FULL = (errno.ENOSPC, errno.EDQUOT)
_STORAGE_FAULTS = (*_FULL, errno.EFBIG, errno.EIO, errno.EROFS, errno.EACCES)


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool = False
    inputs: Sequence[Path] = ()  # files and folders that must stay as they are
    is_folder: bool = False
    is_ours: Callable[[Path], bool] | None = None  # whether a folder holds only what we wrote, and so may be replaced

    @property
    def target(self) -> Path:
        """Links are written through, not replaced."""
        return real_path(self.path)

    def check(self) -> None:
        """Refuses, before the long work, what cannot or must not be written. Makes the parent folders."""
        self._guard()
        with claimed(self.path):
            pass

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yields a hidden path to make the file or folder at, and moves that into place on success."""
        self._guard()
        with claimed(self.path) as staging:
            made = staging / "new" / self.path.name
            with writing(self.path, only=_STORAGE_FAULTS):
                made.parent.mkdir()
                yield made
            self._guard()  # hours may have passed
            with writing(self.path):
                _move(made, self.target, staging)

    def write_text(self, text: str) -> None:
        with self.staged() as made:
            # A file's name, which the text may quote, need not be valid Unicode.
            made.write_text(text, "utf-8", errors="replace", newline="")

    def _guard(self) -> None:
        with writing(self.path):
            with suppress(FileNotFoundError, NotADirectoryError):
                self.path.stat()  # a loop of links would pass as a free name
            self._guard_inputs()
            self._guard_existing()

    def _guard_inputs(self) -> None:
        target, exists = self.target, self.target.exists()
        for source in map(real_path, self.inputs) if exists else ():
            if source.exists() and target.samefile(source):
                raise UserError(f"the output {self.path} is the input; choose another name")
            if source.is_relative_to(target):
                raise UserError(f"the output {self.path} contains the input; choose another name")
            if target.is_relative_to(source):
                raise UserError(f"the output {self.path} lies inside the input {source}; choose another place")

    def _guard_existing(self) -> None:
        target = self.target
        if not target.exists() or (self.is_folder and _is_empty_folder(target)):
            return
        if target.is_dir() and not self.is_folder:
            raise UserError(f"the output {self.path} is a folder; choose another name")
        if not (target.is_dir() or target.is_file()):
            raise UserError(f"the output {self.path} is not an ordinary file; choose another name")
        if self.is_folder and not self.is_ours:
            raise UserError(f"{self.path} exists and is not empty; choose another name")
        if self.is_folder and not (self.is_ours and target.is_dir() and self.is_ours(target)):
            raise UserError(f"{self.path} holds data that wcell_tf did not write, so it is never replaced")
        if os.path.ismount(target):
            raise UserError(f"{self.path} is a whole disk, and cannot be replaced; name a folder within it")
        if not self.overwrite:
            raise UserError(f"{self.path} exists; pass --overwrite to replace it")


def real_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises a RuntimeError on a loop of links


def check_apart(paths: Sequence[Path]) -> None:
    """Refuses outputs of one job that would replace or swallow each other."""
    # Some file systems ignore case.
    places = sorted((Path(str(real_path(path)).lower()), path) for path in paths)
    for (outer_place, outer), (place, path) in itertools.pairwise(places):
        if place == outer_place:
            raise UserError(f"two outputs are both {path}; they need different names")
        if place.is_relative_to(outer_place):
            raise UserError(f"the output {path} lies inside the output {outer}; choose another place")


@contextmanager
def claimed(path: Path) -> Iterator[Path]:
    """Locks `path` against other runs, and yields an empty hidden folder on the same disk.

    The system frees the lock when a run dies, so whatever the folder held was left by a dead one.
    """
    import filelock

    target = real_path(path)
    with writing(path):
        # A user's empty folder may be a disk, a shell's current folder or shared with others, so it is kept.
        home = target if _is_empty_folder(target) else target.parent
        # A digest keeps the name short and plain.
        folder = home / (STAGING_PREFIX + hashlib.sha256(os.fsencode(target.name.lower())).hexdigest()[:12])
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / "lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise UserError(f"another run is writing {path}; wait for it, or choose another name") from error
    staging = folder / "work"
    try:
        with writing(path):
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        # Removed while it is held, or the next run's could be. On Windows that fails, and releasing removes it.
        with suppress(OSError):
            (folder / "lock").unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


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


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(entry.name.startswith(STAGING_PREFIX) for entry in path.iterdir())


def _move(made: Path, target: Path, staging: Path) -> None:
    if staging.is_relative_to(target):
        # In this order a list of frames comes first and a Zarr's header last, so a part never opens as the whole.
        for entry in sorted(made.iterdir(), reverse=True):
            entry.rename(target / entry.name)
    elif target.is_dir():
        old = target.rename(staging / "old")
        try:
            made.rename(target)
        except BaseException:
            old.rename(target)
            raise
    else:
        made.replace(target)
