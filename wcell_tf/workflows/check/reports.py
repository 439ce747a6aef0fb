"""The check's two output files, either of which may be left out."""

import json
from collections.abc import Sequence
from pathlib import Path

from wcell_tf.errors import UserError
from wcell_tf.movies import atomic_output
from wcell_tf.workflows.check.result import CheckResult
from wcell_tf.workflows.outputs import check_file


def check_reports(page: Path | None, figures: Path | None, inputs: Sequence[Path], overwrite: bool) -> None:
    if page and figures and page.resolve() == figures.resolve():
        raise UserError("--report and --json need different names")
    for path in filter(None, (page, figures)):
        check_file(path, inputs, overwrite)


def write_reports(result: CheckResult, page: Path | None, figures: Path | None) -> None:
    if figures:
        _write(figures, json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n")
    if page:
        _write(page, result.html)


def _write(path: Path, text: str) -> None:
    with atomic_output(path) as temporary:
        temporary.write_text(text, "utf-8", errors="replace")  # a file's name need not be valid Unicode
