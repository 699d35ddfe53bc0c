"""Progress on standard error: a bar on a terminal, and now and then a line in a log."""

import logging
import sys
import time
from typing import Any, Self

from canopy.terminal_text import printable
from jobs.progress import Progress

SECONDS_BEFORE_A_BAR = 1.0
SECONDS_BETWEEN_LINES = 15.0


class TerminalProgress(Progress):
    """Use it in a `with`, which clears the bar. Quick work shows nothing."""

    def __init__(self, *, quiet: bool = False, verbose: bool = False) -> None:
        self._quiet, self._draws = quiet, sys.stderr.isatty() and not verbose
        self._last_line = self._started = time.monotonic()
        self._bar: Any = None
        self._title = ""
        if verbose:  # for mrjob alone: boto3's debugging log holds credentials
            logging.getLogger("mrjob").setLevel(logging.INFO)
            logging.getLogger("mrjob").addHandler(logging.StreamHandler())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._bar:
            self._bar.stop()

    def begin(self, title: str) -> None:
        self._title = title
        self.advance(0)

    def advance(self, share: float, status: str = "") -> None:
        now = time.monotonic()
        if self._quiet or now - self._started < SECONDS_BEFORE_A_BAR:
            return
        if self._draws:
            self._draw(share, printable(status))
        elif now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.note(f"{self._title}: {share:.0%} {status}".rstrip())

    def note(self, message: str) -> None:
        if not self._quiet:
            print(printable(message), file=sys.stderr)

    def _draw(self, share: float, status: str) -> None:
        if not self._bar:
            self._bar = _start_bar()
        (task,) = self._bar.task_ids
        self._bar.update(task, description=self._title, completed=share, status=status)
        self._bar.refresh()


def _start_bar() -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[status]}", markup=False),
        console=console.Console(stderr=True),
        auto_refresh=False,  # no thread, so that forking workers stays safe
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=1, status="")
    bar.start()
    return bar
