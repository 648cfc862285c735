"""Workers on a Dask cluster that shares the recordings and the cache with this machine."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from asd_host.errors import AsdError, UsageError
from asd_host.registry.digests import code_of
from asd_host.registry.origins import Origin
from asd_host.registry.plugins import load_plugin
from asd_host.workers.processes import ONE_THREAD

_CONNECT_SECONDS = 10
_ALONE = threading.Lock()


class Cluster(Executor):
    """Checks every worker, then runs tasks. A worker that dies costs only the task it held."""

    def __init__(self, address: str, code: dict[Origin | str, str], paths: Sequence[Path]) -> None:
        """``code`` maps plugins and modules to digests. Every worker must see all ``paths``."""
        try:
            from distributed import Client
        except ImportError:
            raise UsageError(
                '--scheduler needs Dask. In a clone of asd-host, run: pip install ".[dask]"'
            ) from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        try:
            self._check(address, code, paths)
        except BaseException:
            self.shutdown()
            raise

    def _check(self, address: str, code: dict[Origin | str, str], paths: Sequence[Path]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise UsageError(f"the Dask scheduler at {address} has no workers.") from None
        version = metadata.version("asd-host")
        answers = self._client.run(_faults, version, code, paths, on_error="return")
        faults = [
            f"worker {worker}: {fault}"
            for worker, answer in sorted(answers.items())
            for fault in (answer if isinstance(answer, list) else [f"no asd-host ({answer!r})"])
        ]
        if faults:
            raise UsageError("\n".join(["the cluster differs from this machine", *faults]))

    @property
    def size(self) -> int:
        return max(1, len(self._client.nthreads()))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_alone, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _alone(function: Callable[..., Any], *args: Any) -> Any:
    """Plugins may seed global generators, so a worker with several threads runs one at a time."""
    os.environ.update(ONE_THREAD)
    with _ALONE, threadpool_limits(1):
        return function(*args)


def _faults(version: str, code: dict[Origin | str, str], paths: Sequence[Path]) -> list[str]:
    faults = [f"cannot see {path}" for path in paths if not path.exists()]
    if (own := metadata.version("asd-host")) != version:
        faults.append(f"has asd-host {own}, not {version}")
    for origin, digest in code.items():
        try:
            if isinstance(origin, str):
                if code_of(origin).digest != digest:
                    faults.append(f"has other code in {origin}. Update it and restart.")
            elif load_plugin(origin).code != digest:
                faults.append(f'has a different plugin "{origin.name}". Update it and restart.')
        except AsdError as error:
            faults.append(str(error))
    return faults
