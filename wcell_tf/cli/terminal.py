"""Shows a workflow's lines and progress."""

import sys
from typing import Any

from wcell_tf.progress import Progress

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Terminal:
    def __init__(self) -> None:
        self.bar: Any = None

    def say(self, line: str) -> None:
        self.close_bar()
        print(line, flush=True)

    def error(self, error: object) -> None:
        self.close_bar()
        print("error:", " ".join(str(error).split()), file=sys.stderr)

    def progress(self, progress: Progress) -> None:
        from tqdm import tqdm

        if self.bar is None or self.bar.desc != progress.task:
            self.close_bar()
            self.bar = tqdm(
                desc=progress.task,
                total=progress.total,
                initial=progress.done,
                bar_format=BAR,
                leave=False,
                smoothing=0.02,
            )
        self.bar.set_postfix_str(progress.detail, refresh=False)
        self.bar.update(progress.done - self.bar.n)

    def close_bar(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None
