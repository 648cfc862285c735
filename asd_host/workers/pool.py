"""Choosing where a stage's tasks run."""

import secrets
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from asd_host.errors import UsageError
from asd_host.registry.origins import Origin
from asd_host.workers.processes import start_processes
from asd_host.workers.stage import Progress, Stage
from asd_host.workers.task import Task

T = TypeVar("T")

# Below this much sound, threads finish before processes would have started.
_SMALL_SECONDS = 5000
_MOST_THREADS = 4


class Workers:
    """Every task computes on one thread, so that no result depends on the number of workers.

    Other tasks than thread-safe ones get a process of their own, so that a crash can be named.
    """

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        if jobs is not None and jobs < 0:
            raise UsageError(f"jobs is {jobs}. Give 0 or more, or None for all cores.")
        self._jobs = jobs
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self._processes: Any = None
        self._process_count = 0
        self._cluster: Any = None
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        self._closing.enter_context(threadpool_limits(1))
        self._reports = self._scratch(None)
        self._closing.callback(self._stop_processes)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def connect(
        self, scheduler: str, code: dict[Origin | str, str], shared: Path, paths: Sequence[Path]
    ) -> None:
        """Use a Dask cluster from here on. Its workers must have ``code`` and see the folders."""
        from asd_host.workers.cluster import Cluster

        shared.mkdir(parents=True, exist_ok=True)
        self._reports = self._scratch(shared)
        self._cluster = Cluster(scheduler, code, [self._reports, *paths])
        self._closing.callback(self._cluster.shutdown)

    def run(self, stage: str, tasks: Sequence[Task[T]]) -> list[T]:
        """The tasks' results, in order. The first failure stops the stage."""
        if not tasks:
            return []
        self.progress(stage, 0, len(tasks))
        state = Stage(stage, tasks, self._reports, self.progress)
        jobs = min(self._jobs if self._jobs is not None else _cores(len(tasks)), len(tasks))
        thread_safe = all(task.thread_safe for task in tasks)
        if self._cluster:
            state.drive(self._cluster, 2 * self._cluster.size)
        elif jobs == 0 or (thread_safe and jobs == 1):
            state.run_here()
        elif thread_safe and not self._processes and sum(t.seconds for t in tasks) < _SMALL_SECONDS:
            state.run_in_threads(min(jobs, _MOST_THREADS))
        else:
            self._run_in_processes(state, jobs)
        return [state.results[index] for index in range(len(tasks))]

    def _run_in_processes(self, state: Stage, jobs: int) -> None:
        """A dead worker fails every task in flight, so each is tried alone to find the cause."""
        suspects = 0
        while state.waiting:
            if jobs > self._process_count:
                self._stop_processes()
                self._processes, self._process_count = start_processes(jobs), jobs
            alone = state.waiting[0] if suspects else None
            try:
                state.drive(self._processes, 2 * jobs, limit=1 if suspects else None)
                suspects = max(0, suspects - 1)
            except BrokenExecutor:
                self._stop_processes()
                if alone is not None:
                    raise state.death(alone) from None
                suspects = state.requeue()

    def _stop_processes(self) -> None:
        if self._processes:
            self._processes.shutdown(wait=True, kill_workers=True)
        self._processes, self._process_count = None, 0

    def _scratch(self, parent: Path | None) -> Path:
        # Not mkdtemp, which on Windows retries for ever where it has no permission.
        folder = Path(parent or tempfile.gettempdir(), f"asd-host-{secrets.token_hex(8)}")
        folder.mkdir(0o700)
        self._closing.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder


def _cores(tasks: int) -> int:
    """The cores that this process may use, which a container or taskset can limit."""
    if tasks == 1:  # no need to import loky
        return 1
    from loky import cpu_count

    return cpu_count()
