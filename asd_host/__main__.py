"""The program ``asd-host``."""

import atexit
import gc


def start() -> None:
    # Searching the imported modules for garbage, and again at exit, is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from asd_host.cli import main

    main(prog_name="asd-host")


if __name__ == "__main__":
    start()
