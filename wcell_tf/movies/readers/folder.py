"""A folder of numbered frames, or one that holds a single data set."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.movies.axes import layout, shown_axes
from wcell_tf.movies.frame_list import read_frame_list
from wcell_tf.movies.movie import Channel
from wcell_tf.movies.readers import read_stacks
from wcell_tf.movies.readers.file_names import Field, clock_seconds, first_hole, varying_fields
from wcell_tf.movies.readers.guard import cut_short, reading
from wcell_tf.movies.readers.joining import join
from wcell_tf.movies.readers.listing import is_still, list_folder, list_movies
from wcell_tf.movies.readers.presence import check_presence, presence
from wcell_tf.movies.stack import Metadata, Stack, along_axis

NAMES_SHOWN = 3


def read(path: Path) -> list[Stack]:
    for name in read_frame_list(path):
        if not (path / name).exists():
            raise cut_short(f"{name} is missing")
    runs, others, _ = list_folder(path)
    if runs:
        stacks = [stack for run in runs for stack in _positions(run, named=len(runs) > 1)]
    else:
        found = list_movies(path)
        if len(found) > 1 and path not in found:
            raise UserError(f"the folder holds {len(found)} separate movies; name one, or pass --output_dir")
        if len(found) == 1 and found != [path]:
            others = found
        if not others:
            raise UserError("the folder holds no movies or frames")
        only = next((file for file in others if not is_still(file)), others[0])
        others.remove(only)
        with reading(only.name):
            stacks = read_stacks(only)
    shown = ", ".join(file.name for file in others[:NAMES_SHOWN]) + (", ..." if len(others) > NAMES_SHOWN else "")
    notes = (
        (f"left out {len(others)} of the folder's images, which are not among its frames: {shown}",) if others else ()
    )
    return [replace(stack, notes=stack.notes + notes) for stack in stacks]


def _positions(files: list[Path], named: bool) -> list[Stack]:
    fields = varying_fields(files)
    apart = [field for field in fields if field.axis == "P"]
    values = [field.values for field in apart]
    members = defaultdict(list)
    for i in range(len(files)):
        members[tuple(column[i] for column in values)].append(i)
    stacks = []
    for _, indices in sorted(members.items()):
        own = [field._replace(digits=[field.digits[i] for i in indices]) for field in fields if field.axis != "P"]
        stack = _stack([files[i] for i in indices], own)
        name = "_".join(field.word + field.digits[indices[0]] for field in apart)
        if len(indices) < (most := max(map(len, members.values()))):
            stack = replace(stack, notes=(*stack.notes, f"{name} has {len(indices)} files, where others have {most}"))
        stack.metadata["name"] = files[indices[0]].stem if named else name
        stacks.append(stack)
    return stacks


def _stack(files: list[Path], fields: list[Field]) -> Stack:
    counter = next((field for field in fields if field.axis in "TQ"), None)
    for field in fields:
        if field.axis != "C" and not field.is_clock and (hole := first_hole(field.values)) is not None:
            missing = f"{field.word}{hole:0{min(map(len, field.digits))}}" if field.axis != "Q" else hole
            raise UserError(f"the numbering of its files has a hole: number {missing} is missing")
    places = list(zip(*(_ranks(fields, axes, len(files)) for axes in ("TQ", "Z", "C")), strict=True))
    parts: dict[tuple[int, ...], Stack] = {}
    for place, file in zip(places, files, strict=True):
        if place in parts:
            raise UserError(f"{file.name} and {files[places.index(place)].name} have the same number")
        parts[place] = _frame(file, parts.get(places[0]), files[0])
    present = presence(parts)
    try:
        check_presence(present)
    except UserError as error:
        t, z, c = np.argwhere(~present)[0]
        raise UserError(f"its files have a hole: none is time point {t}, slice {z}, channel {c} (from 0)") from error

    like = parts[places[0]]
    blank = replace(
        like,
        read=lambda _: np.zeros(like.shape[like.outer :], like.dtype),
        stamps=None,
        marks=np.array("missing", object),
        captions=None,
    )
    axes = (counter.axis if counter and not counter.is_clock else "T") + "ZC"
    stack = join([parts.get(place, blank) for place in np.ndindex(present.shape)], axes, present.shape)
    notes: tuple[str, ...] = ()
    if counter and counter.is_clock:
        seconds = np.array([clock_seconds(value) for value in sorted(set(counter.values))])
        stack = replace(stack, stamps=along_axis(seconds, "T", "T".ljust(stack.outer)))
    elif counter and (step := min(np.diff(sorted(set(counter.values))), default=1)) > 1:
        notes = (f"the files are numbered in steps of {step}",)
    return replace(stack, metadata=like.metadata | Metadata(channels=_channels(parts)), notes=notes)


def _ranks(fields: list[Field], axes: str, count: int) -> list[int]:
    """Each file's place along an axis."""
    keys = list(zip(*(field.values for field in fields if field.axis in axes), strict=True)) or [()] * count
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return [ranks[key] for key in keys]


def _frame(file: Path, like: Stack | None, first: Path) -> Stack:
    with reading(file.name):
        stack, *others = read_stacks(file)
    if others:
        raise UserError(f"{file.name} holds several images, where {first.name} holds one")
    dtype = stack.dtype.newbyteorder("=")
    if like and (layout(stack), dtype) != (layout(like), like.dtype):
        sizes = f"{file.name} is {layout(stack)} {dtype}, but {first.name} is {layout(like)} {like.dtype}"
        raise UserError(f"its frames differ in size or type: {sizes}")
    # Only the first frame's Info is kept, as thousands of them add up.
    return replace(
        _squeezed(stack), dtype=dtype, metadata=stack.metadata | Metadata(info="") if like else stack.metadata
    )


def _squeezed(stack: Stack) -> Stack:
    """Without axes of one entry, in which frames that different programs saved disagree."""
    kept = shown_axes(stack)
    outer = [i for i in kept if i < stack.outer]
    shape, read_block, rank = tuple(stack.shape[i] for i in kept), stack.read, stack.outer

    def read(index: tuple[int, ...]) -> np.ndarray:
        full = tuple(index[outer.index(i)] if i in outer else 0 for i in range(rank))
        return read_block(full).reshape(shape[len(outer) :])

    stamps, marks, captions = (
        None if values is None else np.broadcast_to(values, stack.shape[:rank]).reshape(shape[: len(outer)])
        for values in (stack.stamps, stack.marks, stack.captions)
    )
    axes = "".join(stack.axes[i] for i in kept)
    return Stack(axes, shape, stack.dtype, len(outer), read, stack.metadata, stamps, marks, captions)


def _channels(parts: dict[tuple[int, ...], Stack]) -> tuple[Channel, ...]:
    by_channel = {place[2]: part for place, part in parts.items()}
    return tuple(channel for c in sorted(by_channel) for channel in by_channel[c].metadata.get("channels", ()))
