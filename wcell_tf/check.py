"""Tell whether to trust the computed frames of a movie: hide measured frames, restore them, and compare.

    python -m wcell_tf.check IN --report=report.html --json=report.json

Given neither flag, it writes NAME_check.html and NAME_check.json in the current folder.
"""

from pathlib import Path

from wcell_tf import cli
from wcell_tf.errors import UserError
from wcell_tf.workflows.settings import CheckOptions


def main(arguments: list[str], options: CheckOptions) -> None:
    if len(arguments) != 1:
        raise UserError("give one movie to check")
    from wcell_tf.movies import movie_stem, open_movie, open_movies
    from wcell_tf.workflows.check import check_movie
    from wcell_tf.workflows.check.reports import check_reports, write_reports

    movie = open_movie(arguments[0], axes=options.axes, along=options.along, series=options.series)
    labels = open_movies(options.labels)[0] if options.labels else None
    stem = "_".join(filter(None, (movie_stem(arguments[0]), movie.name, "check")))
    names = (options.report, options.json) if options.report or options.json else (f"{stem}.html", f"{stem}.json")
    page, figures = (Path(name) if name else None for name in names)
    check_reports(page, figures, (*movie.sources, *(labels.sources if labels else ())), options.overwrite)
    result = check_movie(movie, options.model, labels=labels, along=options.along)
    print(f"{result.name}: {result.description}\n{result.verdict}", flush=True)
    write_reports(result, page, figures)
    print("wrote", " and ".join(filter(None, names)))


if __name__ == "__main__":
    cli.run(main, __doc__, CheckOptions)
