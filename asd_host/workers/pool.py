"""Choosing where a stage's tasks run, and seeing them through."""

import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from asd_host.errors import AsdError, PluginError
from asd_host.registry import Origin
from asd_host.workers.processes import start_processes
from asd_host.workers.task import Pulse, Task

T = TypeVar("T")

Progress: TypeAlias = Callable[[str, float, int], None]
"""Called with the stage's name, the tasks done (with fractions) and the tasks in all."""

# Below this much sound, built-in components finish in threads before processes would have started.
_SMALL_SECONDS = 5000
_MOST_THREADS = 4
_POLL_SECONDS = 0.2


class Workers:
    """Every task computes on one thread, so that no result depends on the number of workers.

    Plugins always get a process apart from the host's, so that one that crashes can be named.
    """

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self._jobs = jobs
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self._processes: Any = None
        self._process_count = 0
        self._cluster: Any = None
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        self._closing.enter_context(threadpool_limits(1))
        self._pulses = self._scratch(None)
        self._closing.callback(self._stop_processes)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def connect(
        self, scheduler: str, plugins: dict[Origin, str], shared: Path, paths: Sequence[Path]
    ) -> None:
        """Use a Dask cluster from here on. Its workers must see ``shared`` and ``paths``."""
        from asd_host.workers.cluster import Cluster

        shared.mkdir(parents=True, exist_ok=True)
        self._pulses = self._scratch(shared)
        self._cluster = Cluster(scheduler, plugins, [self._pulses, *paths])
        self._closing.callback(self._cluster.shutdown)

    def run(self, stage: str, tasks: Sequence[Task[T]]) -> list[T]:
        """The tasks' results, in order. The first failure stops the stage."""
        if not tasks:
            return []
        self.progress(stage, 0, len(tasks))
        state = _Stage(stage, tasks, self._pulses, self.progress)
        jobs = min(self._jobs if self._jobs is not None else _cores(len(tasks)), len(tasks))
        builtin = all(task.builtin for task in tasks)
        if self._cluster:
            state.drive(self._cluster, 2 * self._cluster.size)
        elif jobs == 0 or (builtin and jobs == 1):
            state.run_here()
        elif builtin and not self._processes and sum(t.seconds for t in tasks) < _SMALL_SECONDS:
            with ThreadPoolExecutor(min(jobs, _MOST_THREADS)) as threads:
                state.drive(threads, min(jobs, _MOST_THREADS))
        else:
            self._run_in_processes(state, jobs)
        return [state.results[index] for index in range(len(tasks))]

    def _run_in_processes(self, state: "_Stage", jobs: int) -> None:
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
        folder = Path(tempfile.mkdtemp(prefix="asd-host-", dir=parent))
        self._closing.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder


class _Stage:
    def __init__(
        self, name: str, tasks: Sequence[Task[Any]], pulses: Path, progress: Progress
    ) -> None:
        self._name, self._tasks, self._pulses, self._progress = name, tasks, pulses, progress
        # The largest first, so that no long task is left to run alone at the end.
        self.waiting = deque(sorted(range(len(tasks)), key=lambda index: -tasks[index].seconds))
        self._flying: dict[Future[Any], int] = {}
        self.results: dict[int, Any] = {}

    def run_here(self) -> None:
        for index in self.waiting:
            self.results[index] = self._tasks[index].work(Pulse())
            self._report()

    def drive(self, executor: Executor, window: int, limit: int | None = None) -> None:
        """Run ``limit`` tasks, or all, with at most ``window`` handed over at a time."""
        left = limit or len(self.waiting)
        while left or self._flying:
            while left and len(self._flying) < window:
                index = self.waiting[0]
                self._flying[executor.submit(self._tasks[index].run, self._pulse(index))] = index
                self.waiting.popleft()
                left -= 1
            for future in wait(self._flying, _POLL_SECONDS, FIRST_COMPLETED).done:
                index = self._flying[future]
                if type(future.exception()).__name__ == "KilledWorker":  # Dask, after its retries
                    raise self.death(index)
                self.results[index] = future.result()
                del self._flying[future]
                self._pulse(index).unlink(missing_ok=True)
            self._report()

    def requeue(self) -> int:
        """Put the tasks in flight back at the head of the queue, and count them."""
        count = len(self._flying)
        self.waiting.extendleft(self._flying.values())
        self._flying.clear()
        return count

    def death(self, index: int) -> AsdError:
        _, culprit = Pulse.read(self._pulse(index))
        advice = "It crashed, or ran out of memory. Finished work is kept."
        if culprit:
            return PluginError(f"{culprit}. {advice}")
        return AsdError(f"a worker died during: {self._name.lower()}. {advice}")

    def _pulse(self, index: int) -> Path:
        return self._pulses / str(index)

    def _report(self) -> None:
        partly = sum(Pulse.read(self._pulse(index))[0] for index in self._flying.values())
        self._progress(self._name, len(self.results) + partly, len(self._tasks))


def _cores(tasks: int) -> int:
    """The cores that this process may use, which a container or taskset can limit."""
    if tasks == 1:  # no need to import loky
        return 1
    from loky import cpu_count

    return cpu_count()
