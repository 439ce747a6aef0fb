"""Sorts what lies in a folder into runs of numbered frames and data sets of their own."""

import os
from pathlib import Path
from typing import NamedTuple

from wcell_tf.movies.axes import shown_axes
from wcell_tf.movies.readers import is_zarr, micromanager, ome_tiff, read_stacks, reader_for
from wcell_tf.movies.readers.file_names import by_pattern, natural_order, varying_fields
from wcell_tf.movies.stack import Stack

SAMPLED_FILES = 3
COUNTER_DIGITS = 3  # embryo_001 counts time points; cell1 does not


class Listing(NamedTuple):
    runs: list[list[Path]]  # of frames
    data_sets: list[Path]  # one file stands for a set of several
    has_file_set: bool


def list_folder(folder: Path) -> Listing:
    files = [entry for entry in _visible(folder) if entry.is_file() and reader_for(entry)]
    sets, files = _without_file_sets(files)
    runs, singles = [], []
    for group in by_pattern(files):
        if len(group) > 1 and _are_frames(group):
            runs.append(group)
        else:
            singles += group
    return Listing(runs, sorted(sets + singles, key=natural_order), bool(sets))


def list_movies(folder: Path) -> list[Path]:
    """`folder` itself stands for its frames, or for its only set of files."""
    runs, data_sets, has_file_set = list_folder(folder)
    subfolders = [entry for entry in _visible(folder) if entry.is_dir()]
    stores = [entry for entry in subfolders if is_zarr(entry)]
    if runs or has_file_set:
        # A snapshot or a projection beside an acquisition is no movie; the reader names it.
        data_sets = [file for file in data_sets if not is_still(file)]
        if runs or len(data_sets) == 1:
            return [folder, *(data_sets if runs else []), *stores]
    acquisitions = [entry for entry in subfolders if entry not in stores and _holds_acquisition(entry)]
    return sorted(data_sets + stores + acquisitions, key=natural_order)


def is_still(file: Path) -> bool:
    stacks = _peek(file)
    return len(stacks) == 1 and not _long_axes(stacks[0]) & set("TZQP")


def _holds_acquisition(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK):  # such as a disk's lost+found
        return False
    runs, data_sets, has_file_set = list_folder(folder)
    return bool(runs) or (has_file_set and len(data_sets) == 1)


def _visible(folder: Path) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=natural_order)


def _without_file_sets(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """One file for each OME or Micro-Manager set of several, and the files that belong to none."""
    sets: list[Path] = []
    members: set[Path] = set()
    for group in by_pattern(files):
        for file in group:
            if file in members:
                continue
            belonging = _set_of(file)
            if len(belonging) < 2:
                break  # files that are named alike were written alike
            sets.append(file)
            members |= belonging
    return sets, [file for file in files if file not in members]


def _set_of(file: Path) -> set[Path]:
    """A set that cannot be opened still hangs together, so that it fails once and is not taken for frames."""
    if reader_for(file) not in ("tiff", "ome_tiff"):
        return set()
    try:
        return {file, *ome_tiff.named_files(file), *micromanager.siblings(file)}
    except Exception:  # whoever opens the file gets the cause
        return set()


def _are_frames(group: list[Path]) -> bool:
    fields = varying_fields(group)
    timed = any(field.axis == "T" for field in fields)
    counted = any(field.axis == "Q" and len(field.digits[0]) >= COUNTER_DIGITS for field in fields)
    allowed = set("CSYX" + ("ZQ" if timed else "Z" if counted else ""))
    samples = [stacks for file in {*group[:SAMPLED_FILES], group[-1]} if (stacks := _peek(file))]
    return bool(samples) and all(len(stacks) == 1 and _long_axes(stacks[0]) <= allowed for stacks in samples)


def _long_axes(stack: Stack) -> set[str]:
    return {stack.axes[i] for i in shown_axes(stack)}


def _peek(file: Path) -> list[Stack]:
    """Nothing for a bad file, which is reported when its turn comes and must not stop a batch here."""
    try:
        return read_stacks(file)
    except Exception:
        return []
