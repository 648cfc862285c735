"""Ctrl-C and SIGTERM for the command `watch`. The library itself installs no handlers."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 5.0
"""A watch that has not ended by then is blocked, as by a reader that has stopped reading."""


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """A signal sets the event, and takes its usual effect when the block has wound up.

    A second signal takes effect at once.
    """
    stop, caught = threading.Event(), list[int]()
    deadline = threading.Timer(GRACE_SECONDS, lambda: os._exit(128 + caught[0]))
    deadline.daemon = True

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def wind_up(number: int, _: object) -> None:
        caught.append(number)
        restore()
        stop.set()
        deadline.start()

    stops = signal.SIGINT, signal.SIGTERM
    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, wind_up) for number in stops if main}
    try:
        yield stop
    finally:
        deadline.cancel()
        restore()
    if caught and caught[0] == signal.SIGINT:
        raise KeyboardInterrupt
    if caught:
        signal.raise_signal(caught[0])
