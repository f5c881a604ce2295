"""Runs independent jobs on several cores or a cluster, behind a progress bar."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from kinegrove.edge.errors import InputError
from kinegrove.trainer.jobs.cache import prune_cache
from kinegrove.trainer.jobs.cluster import Cluster, connect
from kinegrove.trainer.jobs.journal import Journal
from kinegrove.trainer.problems import refuse

R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """Jobs run in threads: decoding, kernels and BLAS all release the GIL, and threads start at no cost.

    A job takes its own seed and changes nothing that it is given, and results keep their order. So neither the number
    of threads nor a `cluster` changes anything. A job must pickle. Those that share much memory, or write to it, go to
    `here()`.
    """

    jobs: int
    progress: Progress
    cluster: Cluster | None = None
    journal: Journal = field(default_factory=Journal)
    prefix: str = ""

    def map(self, stage: str, job: Callable[..., R], arguments: Sequence[tuple[Any, ...]]) -> list[R]:
        title = f"{self.prefix}{stage}"
        if not self.progress.console.is_terminal:
            self.say(f"{title} ({len(arguments)})")
        bar = self.progress.add_task(title, total=len(arguments))
        parallel = joblib.Parallel(self.jobs, prefer="threads", return_as="generator")
        try:
            if self.cluster:
                results = self.cluster(job, arguments)
            else:
                results = parallel(joblib.delayed(job)(*each) for each in arguments)
            return list(self.progress.track(results, total=len(arguments), task_id=bar))
        finally:
            self.progress.remove_task(bar)

    def map_checked(
        self, stage: str, job: Callable[[T], R], items: Sequence[T], problems: list[str] | None = None
    ) -> list[R]:
        """`job` on every item, or one InputError with what each was refused for.

        With `problems`, those reasons are added to it, and the results are of the other items.
        """

        def attempt(item: T) -> R | InputError:
            try:
                return job(item)
            except InputError as error:
                return InputError(str(error))  # Without its traceback, which may hold an image.

        results = self.map(stage, attempt, [(item,) for item in items])
        reasons = list(dict.fromkeys(str(each) for each in results if isinstance(each, InputError)))
        if problems is None:
            refuse(reasons)
        else:
            problems += reasons
        return [each for each in results if not isinstance(each, InputError)]

    def once(self, step: str, rng: np.random.Generator | None, compute: Callable[[], R]) -> R:
        """`compute()`, which may draw from `rng`, unless an interrupted run got past it."""
        result, resumed = self.journal.step(rng, compute)
        if resumed:
            self.say(f"{self.prefix}{step}: kept from the interrupted run")
        return result

    def here(self) -> "Workers":
        return replace(self, cluster=None)

    def within(self, prefix: str) -> "Workers":
        return replace(self, prefix=prefix)

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def say_cached(self, cached: Sequence[bool], unit: str) -> None:
        if any(cached):
            self.say(f"The features of {sum(cached):,} of {len(cached):,} {unit} were in the cache.")


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """Gives each thread a `make()` of its own, made when it first asks."""
    made = cache(lambda thread: make())
    return lambda: made(threading.get_ident())


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None = None, console: Console | None = None) -> Iterator[Workers]:
    """`jobs` threads, or one for each core, and the Dask cluster at `scheduler`. Progress goes to standard error,
    or to `console`.
    """
    if jobs is not None and jobs != -1 and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    console = console or Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    # BLAS sums in an order that depends on its thread count, which would change the bundle's bytes.
    with threadpool_limits(1), progress:
        workers = Workers(joblib.cpu_count() if jobs in (None, -1) else jobs, progress)
        with nullcontext() if scheduler is None else connect(scheduler, workers.say) as cluster:
            yield replace(workers, cluster=cluster)
    workers.journal.close()
    prune_cache()
