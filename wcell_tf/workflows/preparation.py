"""Movies, benchmark folders and simulations become a folder of TFRecords."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from wcell_tf.data import records
from wcell_tf.data.clips import movie_clips
from wcell_tf.data.splits import split_movies
from wcell_tf.data.triplets import find_triplets, triplet_clips
from wcell_tf.errors import UserError
from wcell_tf.movies import Movie, atomic_output, movie_stem, open_movies
from wcell_tf.startup import start_tensorflow
from wcell_tf.workflows.inputs import open_inputs
from wcell_tf.workflows.outputs import check_new_folder
from wcell_tf.workflows.settings import PrepareOptions

VIMEO_HELD_OUT = 20  # one training triplet in this many validates


@dataclass(frozen=True)
class Recording:
    """What must stay within one split: all positions, planes and channels of one file."""

    name: str
    length: int
    clips: Callable[[range], Iterable[np.ndarray]]


def prepare(inputs: Sequence[Path], folder: Path, options: PrepareOptions) -> dict[str, int]:
    """Returns the number of windows in each split."""
    check_new_folder(folder, "--data_dir")
    benchmarks = {path: triplets for path in inputs if (triplets := find_triplets(path))}
    if benchmarks and (len(benchmarks) < len(inputs) or options.simulate):
        raise UserError("prepare benchmark folders apart from movies and simulations")
    n_IF, rgb = (1, True) if benchmarks else (options.n_IF, options.rgb)
    groups = [] if benchmarks else [_recordings(inputs, options), _simulations(options)]
    parts: dict[str, list[tuple[str, Callable[[], Iterable[np.ndarray]]]]] = {split: [] for split in records.SPLITS}
    for group in filter(None, groups):
        for split, members in split_movies([each.length for each in group], n_IF + 2, options.seed).items():
            parts[split] += [
                (f"{group[i].name} [{frames.start}:{frames.stop}]", functools.partial(group[i].clips, frames))
                for i, frames in members
            ]
    for path, splits in benchmarks.items():
        if "train" in splits and "val" not in splits:
            held = max(1, len(splits["train"]) // VIMEO_HELD_OUT)
            splits |= {"train": splits["train"][:-held], "val": splits["train"][-held:]}
        for split, listed in splits.items():
            parts[split].append((path.name, functools.partial(triplet_clips, listed)))
    start_tensorflow()
    rng = np.random.default_rng(options.seed)
    with atomic_output(folder) as temporary, tqdm(total=sum(map(len, parts.values())), unit="movie") as bar:
        temporary.mkdir()

        def clips(split: str) -> Iterator[np.ndarray]:
            for index in rng.permutation(len(parts[split])):
                yield from parts[split][index][1]()
                bar.update()

        lengths = {split: records.write_split(temporary, split, clips(split)) for split in parts}
        if not any(int(length) > n_IF + 1 for counts in lengths.values() for length in counts):
            raise UserError(f"found no run of {n_IF + 2} measured frames that vary, are free of NaN and show a cell")
        sources = {split: [name for name, _ in part] for split, part in parts.items()}
        records.write_description(temporary, n_IF=n_IF, channels=3 if rgb else 1, clips=lengths, sources=sources)
    stored = records.Records(folder)
    return {split: stored.count_windows(split, n_IF + 1) for split in parts}


def _recordings(inputs: Sequence[Path], options: PrepareOptions) -> list[Recording]:
    paths = open_inputs(inputs, options.axes)
    if options.labels and len(options.labels) != len(paths):
        raise UserError(f"--labels needs one mask for each of the {len(paths)} movies, in their order")
    recordings = []
    for index, (path, movies) in enumerate(paths.items()):
        labels = read_labels(Path(options.labels[index])) if options.labels else None
        clips = functools.partial(_clips_of, movies, options.rgb, labels)
        recordings.append(Recording(movie_stem(path), max(movie.sizes.t for movie in movies), clips))
    return recordings


def read_labels(path: Path) -> np.ndarray:
    return np.asarray(open_movies(path)[0])


def _clips_of(movies: list[Movie], rgb: bool, labels: np.ndarray | None, frames: range) -> Iterator[np.ndarray]:
    for movie in movies:
        yield from movie_clips(movie, range(frames.start, min(frames.stop, movie.sizes.t)), rgb, labels)


def _simulations(options: PrepareOptions) -> list[Recording]:
    def clips(number: int, frames: range) -> Iterator[np.ndarray]:
        from wcell_tf.data.simulator import simulate_movie

        assert options.simulate
        movie = simulate_movie(options.simulate, number, options.simulated_frames, options.simulated_size, options.seed)
        yield movie[frames.start : frames.stop, ..., None].repeat(3 if options.rgb else 1, -1)

    numbers = range(options.simulated_movies if options.simulate else 0)
    return [
        Recording(f"{options.simulate} {n}", options.simulated_frames, functools.partial(clips, n)) for n in numbers
    ]
