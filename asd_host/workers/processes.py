"""Local worker processes: one thread each, and none outlives the host."""

import gc
import os
import signal
import threading
from concurrent.futures import Executor
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def start_processes(count: int) -> Executor:
    from loky import ProcessPoolExecutor

    # loky takes growing memory for a leak and replaces the worker; loading torch is no leak.
    environment = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
    return ProcessPoolExecutor(
        count, initializer=_serve, initargs=(_lifeline()[0],), env=environment
    )


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe whose writing end only the host holds, so that it closes when the host ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _serve(host: "Connection") -> None:
    gc.set_threshold(100_000)  # importing torch makes many objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the host stops the workers itself
    os.dup2(2, 1)  # what a plugin prints must not mix with results
    threading.Thread(target=_die_with, args=(host,), daemon=True).start()


def _die_with(host: "Connection") -> None:
    """Not by ``os.getppid``, which on Windows never changes."""
    with suppress(EOFError, OSError):
        host.recv_bytes()
    os._exit(1)
