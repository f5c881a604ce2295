"""Runs independent jobs on several cores, behind a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from edge.errors import InputError

R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """Jobs run in threads: decoding, kernels and BLAS all release the GIL, and threads start at no cost.

    A job takes its own seed, and results keep their order, so the number of threads changes nothing.
    """

    jobs: int
    progress: Progress
    prefix: str = ""

    def map(self, stage: str, job: Callable[..., R], arguments: Sequence[tuple[Any, ...]]) -> list[R]:
        title = f"{self.prefix}{stage}"
        if not self.progress.console.is_terminal:
            self.say(f"{title} ({len(arguments)})")
        bar = self.progress.add_task(title, total=len(arguments))
        parallel = joblib.Parallel(self.jobs, prefer="threads", return_as="generator")
        try:
            results = parallel(joblib.delayed(job)(*each) for each in arguments)
            return list(self.progress.track(results, total=len(arguments), task_id=bar))
        finally:
            self.progress.remove_task(bar)

    def within(self, prefix: str) -> "Workers":
        return replace(self, prefix=prefix)

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def start_workers(jobs: int | None) -> Iterator[Workers]:
    """`jobs` threads, or one for each core. Progress goes to standard error."""
    if jobs is not None and jobs != -1 and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    # BLAS sums in an order that depends on its thread count, which would change the bundle's bytes.
    with threadpool_limits(1), progress:
        yield Workers(joblib.cpu_count() if jobs in (None, -1) else jobs, progress)
