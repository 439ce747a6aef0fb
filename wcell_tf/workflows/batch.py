"""Many inputs, one model: carries on past a bad file, and skips what an earlier run has done."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wcell_tf.cli import report
from wcell_tf.errors import UserError
from wcell_tf.movies import Movie, default_suffix, find_movies, movie_stem, open_movies
from wcell_tf.workflows.interpolation import Interpolation, Task


@dataclass
class Summary:
    written: int = 0
    skipped: int = 0
    failed: list[str] = field(default_factory=list)


def interpolate_batch(inputs: Sequence[Path], folder: Path, interpolation: Interpolation) -> Summary:
    summary, sources = Summary(), []

    def fail(source: Path, error: Exception) -> None:
        report(error)
        summary.failed.append(str(source))

    for path in inputs:
        try:
            sources += [found for found in find_movies(path) if found == path or found.resolve() != folder.resolve()]
        except UserError as error:
            fail(path, error)
    sources = list({source.resolve(): source for source in sources}.values())
    # Only an input that lies in the output folder can be hit by an output.
    nearby = [source for source in sources if source.resolve().is_relative_to(folder.resolve())]
    read: set[Path] = set()
    taken: set[str] = set()
    for line in interpolation.model.notes(interpolation.options.factor):
        print(line)
    for source, stem in zip(sources, _stems(sources), strict=True):
        if source.resolve() in read:  # a part of a set of files that an earlier input has opened
            continue
        try:
            movies, left_out = interpolation.open(source)
        except UserError as error:
            fail(source, error)
            continue
        read.update(part.resolve() for movie in movies for part in movie.sources)
        for line in left_out:
            print(line)
        for movie in movies:
            name = f"{stem}_{movie.name}" if movie.name else stem
            try:
                if name.lower() in taken:
                    raise UserError(f"{source} would get the name of another input's output, {name}; rename it")
                taken.add(name.lower())
                task = interpolation.task(
                    movie, folder / (name + _suffix(movie, interpolation.options.output_format)), name
                )
                if not interpolation.options.overwrite and _is_done(task):
                    summary.skipped += 1
                    continue
                interpolation.check(task, nearby)
                interpolation.run(task)
                summary.written += 1
            except (UserError, OSError) as error:
                fail(source, error)
    failures = f": {', '.join(dict.fromkeys(summary.failed))}" if summary.failed else ""
    print(
        f"{summary.written} written, {summary.skipped} skipped as already done, {len(summary.failed)} failed{failures}"
    )
    return summary


def _stems(sources: Sequence[Path]) -> list[str]:
    """Each input's name. Inputs that share one get their folder's name or, where that is shared too, a digest."""
    stems = [movie_stem(source) for source in sources]
    for longer in (
        lambda source, stem: f"{source.resolve().parent.name}_{stem}",
        lambda source, stem: f"{stem}_{hashlib.sha256(bytes(source.resolve())).hexdigest()[:6]}",
    ):
        counts = Counter(stem.lower() for stem in stems)
        stems = [longer(*pair) if counts[pair[1].lower()] > 1 else pair[1] for pair in zip(sources, stems, strict=True)]
    return stems


def _suffix(movie: Movie, output_format: str) -> str:
    return {"auto": default_suffix(movie), "frames": ""}.get(output_format, f".{output_format}")


def _is_done(task: Task) -> bool:
    if not all(path.exists() for path in task.paths):
        return False
    try:
        if open_movies(task.output)[0].provenance == task.job.result.provenance:
            return True
    except UserError:
        pass
    raise UserError(
        f"{task.output} exists, but not from this input with these settings; pass --overwrite to replace it"
    )
