"""Seeing one stage's tasks through: here, in threads, or on an executor of processes."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    FIRST_EXCEPTION,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from asd_host.errors import AsdError, PluginError
from asd_host.workers.task import Reporter, Task

Progress: TypeAlias = Callable[[str, float, int], None]
"""Called with the stage's name, the tasks done (with fractions) and the tasks in all."""

_POLL_SECONDS = 0.2


class Stage:
    def __init__(
        self, name: str, tasks: Sequence[Task[Any]], reports: Path, progress: Progress
    ) -> None:
        self._name, self._tasks, self._reports, self._progress = name, tasks, reports, progress
        # The largest first, so that no long task is left to run alone at the end.
        self.waiting = deque(sorted(range(len(tasks)), key=lambda index: -tasks[index].seconds))
        self._flying: dict[Future[Any], int] = {}
        self.results: dict[int, Any] = {}

    def run_here(self) -> None:
        for index in self.waiting:
            self.results[index] = self._tasks[index].work(Reporter(on_progress=self._report))
            self._report(0)

    def run_in_threads(self, count: int) -> None:
        """After a failure or Ctrl-C, each running task ends at its next clip."""
        fractions = [0.0] * len(self._tasks)
        over = threading.Event()

        def advance(index: int, fraction: float) -> None:
            if over.is_set():
                raise CancelledError
            fractions[index] = fraction

        threads = ThreadPoolExecutor(count)
        try:
            for index in self.waiting:
                reporter = Reporter(on_progress=partial(advance, index))
                self._flying[threads.submit(self._tasks[index].work, reporter)] = index
            while self._flying:
                for future in wait(self._flying, _POLL_SECONDS, FIRST_EXCEPTION).done:
                    self.results[self._flying.pop(future)] = future.result()
                self._report(sum(fractions[index] for index in self._flying.values()))
        finally:
            over.set()
            threads.shutdown(cancel_futures=True)

    def drive(self, executor: Executor, window: int, limit: int | None = None) -> None:
        """Run ``limit`` tasks, or all, with at most ``window`` handed over at a time."""
        left = limit or len(self.waiting)
        while left or self._flying:
            while left and len(self._flying) < window:
                index = self.waiting[0]
                self._flying[executor.submit(self._tasks[index].run, self._report_file(index))] = (
                    index
                )
                self.waiting.popleft()
                left -= 1
            for future in wait(self._flying, _POLL_SECONDS, FIRST_COMPLETED).done:
                index = self._flying[future]
                if type(future.exception()).__name__ == "KilledWorker":  # Dask, after its retries
                    raise self.death(index)
                self.results[index] = future.result()
                del self._flying[future]
                self._report_file(index).unlink(missing_ok=True)
            self._report(sum(Reporter.read(self._report_file(i))[0] for i in self._flying.values()))

    def requeue(self) -> int:
        """Put the tasks in flight back at the head of the queue, and count them."""
        count = len(self._flying)
        self.waiting.extendleft(self._flying.values())
        self._flying.clear()
        return count

    def death(self, index: int) -> AsdError:
        _, culprit = Reporter.read(self._report_file(index))
        advice = "It crashed, or ran out of memory. Finished work is kept."
        if culprit:
            return PluginError(f"{culprit}. {advice}")
        return AsdError(f"a worker died during: {self._name.lower()}. {advice}")

    def _report_file(self, index: int) -> Path:
        return self._reports / str(index)

    def _report(self, partly: float) -> None:
        self._progress(self._name, len(self.results) + partly, len(self._tasks))
